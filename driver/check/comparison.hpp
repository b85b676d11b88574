// Turns errors and their noise into records for the rule: one for each element, one for the rms of
// a group of elements, and one for its mean. Errors are counted in units of σ, an element's noise.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "driver/check/findings.hpp"
#include "ref/lanes.hpp"

namespace benchrnn {

// Elements that belong together, such as one step of a row.
struct Slice {
  std::vector<double> expected, error;
  std::vector<double> variance;    // σ²; infinite if unknown, and NaN if the value may overflow
  double signal = 0;               // the size of a typical element
  std::vector<double> own_signal;  // empty, or each element's, where that may be larger
  // An element's place and values. `allowed` is what it may be off by beside its bound.
  std::function<Offender(size_t at)> describe;
  // If set, it gets each element, with all that it may be off by.
  std::function<void(const Offender&)> visit_bound;

  void resize(size_t size);
  // The sum of the errors over σ, counted as positive away from zero.
  [[nodiscard]] double outward_error() const;
};

// Sums of the errors over σ. Lane 0 is the backend's, and the others are the noisy runs'.
struct Scores {
  ref::Lanes squares{}, outward{};
  double count = 0;

  void operator+=(const Scores& other);
};

// The size of most of the values, whatever that of a few large ones. For normal values, their rms.
double typical_size(std::span<const double> values);

// Of one row's part of a tensor, or of one gate. Each round makes the same calls in the same order,
// and the noise of earlier rounds counts too.
class Comparison {
 public:
  // An element's bound is `deviations` times σ. See judge() for the resolution.
  Comparison(double deviations, double resolution)
      : deviations_(deviations), resolution_(resolution) {}

  void start_round();
  // Raises each variance to that of the noisy runs so far. Lane 0 of `runs` is exact.
  Scores add_runs(ref::ConstChannels runs, Slice& slice);
  Scores test_elements(Slice& slice);
  // `degrees_of_freedom` is the least number of independent errors that the scores may hold.
  void test_rms(const Scores& scores, double degrees_of_freedom);
  void test_bias(const Scores& scores);

  [[nodiscard]] const Mismatch& mismatch() const { return mismatch_; }

 private:
  // Of the values that the noisy runs have given a statistic so far.
  struct Spread {
    double worst = 0, squares = 0;
  };

  void test_each_element(Slice& slice);
  Spread spread_of(const ref::Lanes& statistic);
  void test_statistic(double value, double bound, double& excess);

  double deviations_, resolution_;
  Mismatch mismatch_;
  int runs_ = 0;
  std::vector<double> squares_;  // by element
  std::vector<Spread> spreads_;  // by statistic
  size_t next_element_ = 0, next_statistic_ = 0;
};

}  // namespace benchrnn
