#include "ref/arithmetic.hpp"

#include <algorithm>

#include "ref/units.hpp"

namespace benchrnn::ref {

Arithmetic::Arithmetic(const Model& model, const Block& block)
    : model_(model), busy_lanes_(busy_lanes(block)) {}

void Arithmetic::multiply_add(const Matrix& matrix, Flow flow, ConstChannels input,
                              Channels output) {
  matrix.multiply_add(flow, input, output, busy_lanes_);
}

void Arithmetic::activate(const ClippedFunction& function, Channels values, double linear_scale) {
  if (model_.problem.linear) {
    for (Lanes& value : values) value *= linear_scale;
  } else {
    function.apply(values);
  }
}

void Arithmetic::rectify(Channels values) {
  const double slope = model_.problem.relu_slope;
  transform(values, [slope](double x) { return std::max(x, 0.0) + slope * std::min(x, 0.0); });
}

void Arithmetic::differentiate_relu(Channels inputs) {
  const double slope = model_.problem.relu_slope;
  transform(inputs, [slope](double input) { return input > 0 ? 1 : slope; });
}

void Arithmetic::quantize(Channels values) { round_to_levels(model_, values); }

void Arithmetic::finish_state(Channels state, Channels output) {
  if (model_.problem.quantization) quantize(state);
  std::ranges::copy(state, output.begin());
}

}  // namespace benchrnn::ref
