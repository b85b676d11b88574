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
  if (!layer.peephole.empty()) sum += layer.peephole[peephole_of(gate)] * cell;
  return logistic_gate(layer, gate, sum);
}

// Returns the gradient that reaches `cell` through the gate's peephole.
Vector peephole_backward(Layer& layer, int gate, const Vector& cell, const Vector& diff_sum) {
  if (layer.peephole.empty()) return Vector(cell.size());
  layer.diff_peephole[peephole_of(gate)] += cell * layer.arithmetic.stored(diff_sum);
  return layer.peephole[peephole_of(gate)] * diff_sum;
}

Vector squash(const Layer& layer, const Vector& cell) {
  if (layer.problem.linear != 0) return cell * layer.problem.linear_cell_scale;
  return std::tanh(cell);
}

Trace forward(const Layer& layer, const Operands& operands) {
  const Vector input = peeping_gate(layer, input_gate, operands, operands.state.cell);
  const Vector forget = peeping_gate(layer, forget_gate, operands, operands.state.cell);
  const Vector candidate =
      tanh_gate(layer, candidate_gate, gate_sum(layer, candidate_gate, operands));
  const Vector cell = forget * operands.state.cell + input * candidate;
  const Vector output = peeping_gate(layer, output_gate, operands, cell);
  const Vector hidden = layer.arithmetic.stored(output * squash(layer, cell));
  return {{input, forget, candidate, output},
          hidden,
          {layer.projection ? layer.arithmetic.stored(layer.projection->times(hidden)) : hidden,
           layer.arithmetic.stored_cell(cell)}};
}

Operands backward(Layer& layer, const Operands& operands, const Trace& trace,
                  const State& diff_next) {
  const auto& [input, forget, candidate, output] = trace.gates;
  const Vector& old_cell = operands.state.cell;
  const Vector squashed = squash(layer, trace.next.cell);
  const Vector diff_hidden = layer.projection
                                 ? layer.projection->backward(trace.inner, diff_next.hidden)
                                 : diff_next.hidden;
  const Vector diff_output = diff_hidden * squashed * logistic_slope(output);
  const Vector diff_cell = diff_next.cell + diff_hidden * output * tanh_slope(squashed) +
                           peephole_backward(layer, output_gate, trace.next.cell, diff_output);
  const Vector diff_input = diff_cell * candidate * logistic_slope(input);
  const Vector diff_forget = diff_cell * old_cell * logistic_slope(forget);

  Operands diff = zeros_like(operands);
  diff.state.cell = diff_cell * forget +
                    peephole_backward(layer, input_gate, old_cell, diff_input) +
                    peephole_backward(layer, forget_gate, old_cell, diff_forget);
  gate_sum_backward(layer, input_gate, operands, diff_input, diff);
  gate_sum_backward(layer, forget_gate, operands, diff_forget, diff);
  gate_sum_backward(layer, candidate_gate, operands, diff_cell * input * tanh_slope(candidate),
                    diff);
  gate_sum_backward(layer, output_gate, operands, diff_output, diff);
  return diff;
}

}  // namespace

Cell lstm_cell() { return {forward, backward}; }

}  // namespace test_backend
