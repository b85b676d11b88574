// c = forget ⊙ c + input ⊙ candidate, and h = output ⊙ tanh(c), projected if there is a projection.
// Through peepholes the input and forget gates see the old c, and the output gate the new one.
#include "cell.hpp"

namespace test_backend {
namespace {

constexpr int input_gate = 0;
constexpr int forget_gate = 1;
constexpr int candidate_gate = 2;
constexpr int output_gate = 3;

int peephole_of(int gate) { return gate == output_gate ? 2 : gate; }

Vector peeping_gate(const Layer& layer, int gate, const Operands& operands, const Vector& cell) {
  Vector sum = gate_sum(layer, gate, operands);
  if (!layer.peephole.empty())
    sum = layer.arithmetic.multiply_add(layer.peephole[peephole_of(gate)], cell, sum);
  return logistic_gate(layer, gate, sum);
}

// Returns the gradient that reaches `cell` through the gate's peephole.
Vector peephole_backward(Layer& layer, int gate, const Vector& cell, const Vector& diff_sum) {
  if (layer.peephole.empty()) return Vector(cell.size());
  layer.diff_peephole[peephole_of(gate)].add(cell * layer.arithmetic.stored(diff_sum));
  return layer.peephole[peephole_of(gate)] * diff_sum;
}

Vector squash(const Layer& layer, const Vector& cell) {
  if (layer.problem.linear != 0) return cell * layer.problem.linear_cell_scale;
  if (layer.problem.has_functions != 0) return own_function(layer, 2, cell);
  return layer.bug.at(Hook::squashed_cell, tanh_of(layer, cell), cell);
}

Trace forward(const Layer& layer, const Operands& operands) {
  const Vector& old_cell = operands.state.cell;
  const Vector input = peeping_gate(layer, input_gate, operands, old_cell);
  const Vector forget = layer.problem.cell == BENCHRNN_COUPLED_LSTM
                            ? gate_value(layer, 1.F - input)
                            : peeping_gate(layer, forget_gate, operands, old_cell);
  const Vector candidate =
      tanh_gate(layer, candidate_gate, gate_sum(layer, candidate_gate, operands));
  Vector cell = layer.bug.at(
      Hook::cell, layer.arithmetic.multiply_add(forget, old_cell, input * candidate), old_cell);
  if (layer.variant.rounded_cell) cell = layer.arithmetic.stored_cell(cell);
  const Vector output =
      peeping_gate(layer, output_gate, operands, layer.bug.at(Hook::peeped_cell, cell, old_cell));
  const Vector hidden = output * squash(layer, cell);
  return {{input, forget, candidate, output},
          hidden,
          {layer.projection ? layer.projection->times(hidden) : hidden, cell}};
}

Operands backward(Layer& layer, const Operands& operands, const Trace& trace,
                  const State& diff_next) {
  const auto& [input, forget, candidate, output] = trace.gates;
  const Vector old_cell = layer.bug.at(Hook::saved_cell, operands.state.cell, trace.next.cell);
  const Vector squashed = squash(layer, trace.next.cell);
  const Vector diff_hidden = layer.projection
                                 ? layer.projection->backward(trace.inner, diff_next.hidden)
                                 : diff_next.hidden;
  const Vector diff_output =
      diff_sum_of(layer, output_gate, diff_hidden * squashed, logistic_slope(layer, output));
  const Vector diff_cell = diff_next.cell + diff_hidden * output * tanh_slope(layer, squashed) +
                           peephole_backward(layer, output_gate, trace.next.cell, diff_output);
  const Vector diff_input =
      diff_sum_of(layer, input_gate, diff_cell * candidate, logistic_slope(layer, input));
  const Vector diff_forget =
      diff_sum_of(layer, forget_gate, diff_cell * old_cell, logistic_slope(layer, forget));
  const Vector diff_candidate =
      diff_sum_of(layer, candidate_gate, diff_cell * input, tanh_slope(layer, candidate));

  Operands diff = zeros_like(operands);
  diff.state.cell = diff_cell * forget +
                    peephole_backward(layer, input_gate, old_cell, diff_input) +
                    peephole_backward(layer, forget_gate, old_cell, diff_forget);
  gate_sum_backward(layer, input_gate, operands, diff_input, diff);
  gate_sum_backward(layer, forget_gate, operands, diff_forget, diff);
  gate_sum_backward(layer, candidate_gate, operands, diff_candidate, diff);
  gate_sum_backward(layer, output_gate, operands, diff_output, diff);
  return diff;
}

}  // namespace

Cell lstm_cell() { return {forward, backward}; }

}  // namespace test_backend
