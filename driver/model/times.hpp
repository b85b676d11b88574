// The records of a timing.
#pragma once

#include <cstdint>
#include <vector>

namespace benchrnn {

// All in milliseconds. A sample is the median of one round of runs.
struct Timing {
  int64_t runs = 0;
  double min = 0, mean = 0, max = 0;
  double median = 0, low = 0, high = 0;  // with its 95% interval
  double spread = 0;                     // relative median absolute deviation
  bool settled = false;
  bool busy = false;  // other programs took the cores for a good part of the time
  std::vector<double> samples;

  bool operator==(const Timing&) const = default;
};

struct Estimate {
  double median = 0, low = 0, high = 0;
  // False: too few samples for the confidence, so low and high are extremes.
  bool is_bounded = false;
  bool busy = false;  // of a ratio: as for one of its times

  [[nodiscard]] double half_width() const { return (high - low) / (2 * median); }
  bool operator==(const Estimate&) const = default;
};

}  // namespace benchrnn
