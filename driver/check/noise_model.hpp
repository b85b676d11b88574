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
  bool follows = true;      // whether the noisy runs start each step from the backend's state
  // What is added where tanh saturates. A clamped rational form may be off by 10 in all such values
  // at once, and a noisy run's rms error is only 0.57 of its largest.
  static constexpr double kSaturationError = 12;

  // The largest error of the function where it has that value.
  [[nodiscard]] double error_of(ref::FunctionKind function, double value) const;
  [[nodiscard]] bool is_coarse() const {
    return model.is_low_precision() || model.problem.quantization;
  }
  [[nodiscard]] bool is_large() const { return model.problem.operations() > 1e8; }
  // The widest bound, as a share of the signal, under which a value counts as judged.
  [[nodiscard]] double resolution() const { return is_coarse() ? 0.5 : 1.0 / 16; }
  // The multiple of σ that an element may be off by.
  [[nodiscard]] double deviations() const;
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
