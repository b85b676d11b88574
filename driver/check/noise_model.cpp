#include "driver/check/noise_model.hpp"

#include <algorithm>

namespace benchrnn {

namespace {

double square(double value) { return value * value; }

}  // namespace

// A narrow type's error comes from storing values, and has short tails. That of f32 comes from
// sums, and has exponential ones, so the worst of n errors grows with log n.
double NoiseModel::deviations() const {
  if (is_coarse()) return 8;
  const ref::Problem& problem = model.problem;
  const auto states = static_cast<double>(model.tensors[ref::Tensor::dst_layer].elements());
  return std::clamp(std::log(states * static_cast<double>(problem.layers)), 10.0, 16.0);
}

double NoiseModel::error_of(ref::FunctionKind function, double value) const {
  const auto near_one = [](double y) { return square(square(square(square(y)))); };
  double saturation = 1;
  if (function == ref::FunctionKind::tanh) saturation = near_one(value);
  // A sigmoid is a tanh of half the height.
  if (function == ref::FunctionKind::sigmoid) saturation = near_one(2 * value - 1) / 2;
  return (activation_error + kSaturationError * saturation) * kRoundoff;
}

double NoiseModel::slope_variance() const {
  if (!model.problem.has_activation()) return 0;
  return square(0.2 * (activation_error + kSaturationError / 2) * kRoundoff) +
         square(0.2 * model.storage().roundoff());
}

double NoiseModel::running_sum_variance(ref::Tensor tensor) const {
  const ref::Format& format = format_of(model.tensors[tensor].type);
  if (!model.problem.rounds_gradients_by_step || format.bytes != 2) return 0;
  return static_cast<double>(model.problem.steps) * square(0.42 * format.roundoff());
}

// An estimate for ordinary data. Too low a floor only costs a second look, but too high a one
// widens the bound, since σ is never less.
Floor NoiseModel::floor_of(ref::Tensor tensor) const {
  const ref::Problem& problem = model.problem;
  const auto summed = [&](int64_t terms) {
    return square(summation_error(static_cast<double>(terms)));
  };
  // A second look at a large problem is costly, so its floor allows for saturation throughout.
  const double error = activation_error + (is_large() ? kSaturationError * 0.6 : 0);
  const double activation = problem.has_activation() ? square(0.4 * error * kRoundoff) : 0;
  const double stored = square(model.storage().roundoff());
  double relative = summed(problem.widest_input() + problem.state_channels) + stored;
  if (problem.projection) relative += summed(problem.hidden_channels) + stored;
  if (is_gradient(tensor))
    relative = 2 * relative + summed(problem.hidden_channels) + 4 * activation;
  const double depth = std::sqrt(static_cast<double>(problem.layers));
  const ref::Format& format = format_of(model.tensors[tensor].type);
  return {depth * relative + square(format.roundoff()) / 4,
          (is_gradient(tensor) ? 0 : activation) +
              square(std::max(format.underflow, model.storage().underflow))};
}

}  // namespace benchrnn
