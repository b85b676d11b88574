// h = keep ⊙ h + (1 − keep) ⊙ candidate, where keep = (1 − attention) · update. A cell with no
// attention has attention 0. The candidate is tanh(W·x + b + U·(reset ⊙ h)), or with the linear
// part before the reset, tanh(W·x + b + reset ⊙ (U·h + b')).
#include "cell.hpp"

namespace test_backend {
namespace {

constexpr int update_gate = 0;
constexpr int reset_gate = 1;
constexpr int candidate_gate = 2;
constexpr int state_bias = 3;

bool linear_before_reset(const Layer& layer) {
  return layer.problem.cell == BENCHRNN_LBR_GRU || layer.problem.cell == BENCHRNN_LBR_AUGRU;
}

Vector candidate_sum(const Layer& layer, const Operands& operands, const Vector& reset,
                     Trace& trace) {
  const Vector& hidden = operands.state.hidden;
  if (!linear_before_reset(layer))
    return gate_sum(layer, candidate_gate, operands.input, reset * hidden);
  const Vector sum = input_sum(layer, candidate_gate, operands.input);
  const Vector linear = layer.state_weights[candidate_gate].times(hidden) + layer.bias[state_bias];
  trace.inner =
      layer.variant.gates == Variant::Gates::stored ? layer.arithmetic.stored(linear) : linear;
  return layer.arithmetic.multiply_add(reset, linear, sum);
}

Vector blend(const Layer& layer, const Vector& keep, const Vector& hidden,
             const Vector& candidate) {
  if (layer.variant.expanded)
    return layer.arithmetic.multiply_add(keep, hidden - candidate, candidate);
  return layer.arithmetic.multiply_add(keep, hidden, (1.F - keep) * candidate);
}

// Adds to diff_hidden, and returns the reset gate's gradient.
Vector reset_state_backward(Layer& layer, const Vector& hidden, const Trace& trace,
                            const Vector& diff_sum, Vector& diff_hidden) {
  Matrix& weights = layer.state_weights[candidate_gate];
  const Vector& reset = trace.gates[reset_gate];
  if (!linear_before_reset(layer)) {
    const Vector diff_product = weights.backward(reset * hidden, diff_sum);
    diff_hidden += diff_product * reset;
    return diff_product * hidden;
  }
  const Vector diff_linear = layer.arithmetic.stored(diff_sum * reset);
  layer.diff_bias[state_bias].add(diff_linear);
  diff_hidden += weights.backward(hidden, diff_linear);
  return diff_sum * trace.inner;
}

Trace forward(const Layer& layer, const Operands& operands) {
  const Vector& hidden = operands.state.hidden;
  Trace trace;
  auto& [update, reset, candidate, unused] = trace.gates;
  update = logistic_gate(layer, update_gate, gate_sum(layer, update_gate, operands));
  reset = logistic_gate(layer, reset_gate, gate_sum(layer, reset_gate, operands));
  candidate = tanh_gate(layer, candidate_gate, candidate_sum(layer, operands, reset, trace));
  const Vector keep = (1 - operands.attention) * update;
  trace.next.hidden = blend(layer, keep, hidden, candidate);
  return trace;
}

Operands backward(Layer& layer, const Operands& operands, const Trace& trace,
                  const State& diff_next) {
  const Vector& hidden = operands.state.hidden;
  const auto& [update, reset, candidate, unused] = trace.gates;
  const Vector keep = (1 - operands.attention) * update;
  const Vector diff_keep = diff_next.hidden * (hidden - candidate);
  const Vector diff_update = (1 - operands.attention) * diff_keep;
  const Vector diff_sum = diff_sum_of(layer, candidate_gate, diff_next.hidden * (1.F - keep),
                                      tanh_slope(layer, candidate));

  Operands diff = zeros_like(operands);
  diff.attention = -(diff_keep * update).sum();
  diff.state.hidden = diff_next.hidden * keep;
  const Vector diff_reset = reset_state_backward(layer, hidden, trace, diff_sum, diff.state.hidden);
  input_sum_backward(layer, candidate_gate, operands, diff_sum, diff);
  gate_sum_backward(layer, update_gate, operands,
                    diff_sum_of(layer, update_gate, diff_update, logistic_slope(layer, update)),
                    diff);
  gate_sum_backward(layer, reset_gate, operands,
                    diff_sum_of(layer, reset_gate, diff_reset, logistic_slope(layer, reset)), diff);
  return diff;
}

}  // namespace

Cell gru_cell() { return {forward, backward}; }

}  // namespace test_backend
