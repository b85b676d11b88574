// The thresholds, as multiples of the noise that the rounding model predicts.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "ref/model.hpp"

namespace benchrnn {

// An f32 kernel's error comes from its sums, and has long tails; that of a narrower type comes from
// rounding each stored value, and has short ones.
inline double element_deviations(const ref::Model& model) {
  return model.is_low_precision() || model.problem.quantization ? 8 : 24;
}
// A parameter's gradient may be dominated by one product, whose factors both have tails.
inline constexpr double kGradientDeviations = 12;
inline constexpr double kNormDeviations = 2;

// Error over bound, with 0 / 0 as 0 and a NaN as infinity, so that no comparison lets one through.
inline double ratio_of(double error, double bound) {
  if (error == 0) return 0;
  const double ratio = error / bound;
  return std::isnan(ratio) ? std::numeric_limits<double>::infinity() : ratio;
}

// The rms of `count` independent errors over its bound, from their mean square in units of their
// variance. The fewer they are, the nearer the bound comes to that of a single element.
inline double norm_ratio(double mean_square, double count, double deviations) {
  return ratio_of(std::sqrt(mean_square), kNormDeviations + deviations / std::sqrt(count));
}

// A large element errs by more than its neighbours. The mean of this factor over them is 1.
inline double variance_share(double value, double mean_square) {
  return mean_square > 0 ? (1 + value * value / mean_square) / 2 : 1;
}

// Summed squares.
struct Strength {
  double noise = 0, signal = 0;

  void operator+=(const Strength& other) {
    noise += other.noise;
    signal += other.signal;
  }

  // Whether the norm bound would let an error of half the signal through. A few values may be
  // small by chance, so they never are.
  [[nodiscard]] bool is_drowned(double count) const {
    return count >= 32 && signal > 0 && 4 * kNormDeviations * kNormDeviations * noise > signal;
  }
};

// Of a tensor's slices.
class Loudness {
 public:
  void add(const Strength& slice) {
    total_ += slice;
    loudest_ = {std::max(loudest_.noise, slice.noise), std::max(loudest_.signal, slice.signal)};
  }

  [[nodiscard]] bool is_drowned(double count) const { return total_.is_drowned(count); }
  // Whether a correct kernel's states may be anywhere by the end, through chaos or an overflow.
  // Gradients that are taken from there can be of any size.
  [[nodiscard]] bool has_lost_track(double count, int64_t width) const {
    // A few ReLUs may be quiet at every step by chance.
    return !std::isfinite(total_.noise) || (width >= 8 && loudest_.is_drowned(count));
  }

 private:
  Strength total_, loudest_;
};

inline std::string drowned_reason(ref::Tensor tensor) {
  return "rounding noise is over a quarter of " + ref::name_of(tensor);
}

inline std::string overflow_reason(ref::Tensor tensor) {
  return ref::name_of(tensor) + " overflows its type";
}

}  // namespace benchrnn
