#include "driver/check/noise_model.hpp"

namespace benchrnn {

namespace {

double square(double value) { return value * value; }

}  // namespace

double NoiseModel::slope_variance() const {
  if (!model.problem.has_activation()) return 0;
  return square(0.2 * activation_error * kRoundoff) + square(0.2 * model.storage().roundoff());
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
  const double activation =
      problem.has_activation() ? square(0.4 * activation_error * kRoundoff) : 0;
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
