// The one decision of the checker. Everything else only prepares its three numbers.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace benchrnn {

// Of one element, or of a statistic of many.
struct Record {
  double error;   // the distance from the reference; not finite if the backend's value is not
  double bound;   // the error that a correct kernel may have; NaN if such a kernel may overflow
  double signal;  // the size of such a value
};

enum class Outcome : uint8_t { passed, unjudged, failed };

// A value passes if its bound is under `resolution` times its signal. With a wider bound it passes
// only if its error is under a quarter of that all the same.
inline Outcome judge(const Record& record, double resolution) {
  const bool is_within = std::isfinite(record.error) && record.error <= record.bound;
  if (!is_within && !std::isnan(record.bound)) return Outcome::failed;
  const bool is_resolved = std::fmin(record.bound, 4 * record.error) <= resolution * record.signal;
  return is_resolved ? Outcome::passed : Outcome::unjudged;
}

// Error over bound, with 0 / 0 as 0 and a NaN as infinity.
inline double excess_of(double error, double bound) {
  if (error == 0) return 0;
  const double ratio = error / bound;
  return std::isnan(ratio) ? std::numeric_limits<double>::infinity() : ratio;
}

}  // namespace benchrnn
