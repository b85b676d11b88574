// The sizes of a correct kernel's rounding errors, and the bounds that follow from them.
#pragma once

#include <cmath>

#include "ref/model.hpp"

namespace benchrnn {

inline constexpr double kRoundoff = format_of(ref::Type::f32).roundoff();

// The rms error of a sum of that many terms in f32, relative to the terms' norm and to the sum.
inline double summation_error(double terms) { return kRoundoff * (1 + 0.3 * std::sqrt(terms)); }

// The least σ² of a value, without a noisy run: `relative` times its square, plus `absolute`.
struct Floor {
  double relative, absolute;
};

struct NoiseModel {
  const ref::Model& model;
  double activation_error;  // the largest absolute error of tanh and logistic, in f32 roundoffs

  [[nodiscard]] bool is_coarse() const {
    return model.is_low_precision() || model.problem.quantization;
  }
  // The widest bound, as a share of the signal, under which a value counts as judged.
  [[nodiscard]] double resolution() const { return is_coarse() ? 0.5 : 1.0 / 16; }
  // The multiple of σ that an element may be off by. An f32 kernel's error comes from its sums, and
  // has long tails; that of a narrower type comes from storing values, and has short ones.
  [[nodiscard]] double deviations() const { return is_coarse() ? 8 : 16; }
  // A parameter's gradient may be dominated by one product, whose factors both have tails.
  static constexpr double kGradientDeviations = 12;

  // For a parameter's gradient, this is the floor of one term of its sum.
  [[nodiscard]] Floor floor_of(ref::Tensor tensor) const;
  // The σ² that a parameter's gradient gets from rounding its running sum, over that sum's square.
  [[nodiscard]] double running_sum_variance(ref::Tensor tensor) const;
  // The σ² of an activation's slope.
  [[nodiscard]] double slope_variance() const;
  // Below a sixteenth of what flows in, a value counts as switched off, as by a saturated gate.
  static double least_signal(double inflow) { return inflow / 16; }
};

}  // namespace benchrnn
