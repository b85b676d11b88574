// h = activation(W·x + U·h + b)
#include "cell.hpp"

namespace test_backend {
namespace {

Vector relu_slopes(const Layer& layer, const Vector& sum) {
  return map(sum, [&](float value) { return value > 0 ? 1 : layer.problem.relu_slope; });
}

Vector activate(const Layer& layer, const Vector& sum) {
  if (layer.problem.linear != 0) return sum * layer.problem.linear_gate_scales[0];
  if (layer.problem.has_functions != 0) return logistic_gate(layer, 0, sum);
  if (layer.problem.activation == BENCHRNN_RELU)
    return clipped(layer, sum) * relu_slopes(layer, sum);
  return layer.problem.activation == BENCHRNN_TANH ? tanh_gate(layer, 0, sum)
                                                   : logistic_gate(layer, 0, sum);
}

Vector slopes(const Layer& layer, const Trace& trace) {
  const Vector& value = trace.next.hidden;
  if (layer.problem.linear != 0) return value * layer.problem.linear_gate_scales[0];
  if (layer.problem.activation == BENCHRNN_RELU) return relu_slopes(layer, trace.inner);
  return layer.problem.activation == BENCHRNN_TANH ? tanh_slope(layer, value)
                                                   : logistic_slope(layer, value);
}

Trace forward(const Layer& layer, const Operands& operands) {
  Trace trace;
  trace.inner = gate_sum(layer, 0, operands);
  trace.next.hidden = activate(layer, trace.inner);
  return trace;
}

Operands backward(Layer& layer, const Operands& operands, const Trace& trace,
                  const State& diff_next) {
  Operands diff = zeros_like(operands);
  gate_sum_backward(layer, 0, operands,
                    diff_sum_of(layer, 0, diff_next.hidden, slopes(layer, trace)), diff);
  return diff;
}

}  // namespace

Cell rnn_cell() { return {forward, backward}; }

}  // namespace test_backend
