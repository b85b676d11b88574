#include "ref/cells/cell.hpp"

namespace benchrnn::ref {

const Cell& cell_of(CellKind kind) {
  // In CellKind's order: gates, bias gates, blends the state, has attention.
  static const std::array<Cell, 6> cells{{
      {1, 1, false, false, kRnn},
      {4, 4, false, false, kLstm},
      {3, 3, true, false, kGru},
      {3, 4, true, false, kLinearBeforeResetGru},
      {3, 3, true, true, kGru},
      {3, 4, true, true, kLinearBeforeResetGru},
  }};
  return cells[static_cast<size_t>(kind)];
}

void add_gate_terms(std::vector<Term>& terms, int gate, int state_operand) {
  terms.push_back({Tensor::weights_layer, gate, kInput, kSaved + gate});
  terms.push_back({Tensor::weights_iter, gate, state_operand, kSaved + gate});
  terms.push_back({Tensor::bias, gate, kOnes, kSaved + gate});
}

void Step::set_to_bias(int gate, Channels values) const {
  const double* bias = &weights.bias[gate * channels()];
  for (size_t at = 0; at < values.size(); ++at) values[at] = Lanes{} + bias[at];
}

void Step::preactivate(int gate, ConstChannels state, Channels values) const {
  set_to_bias(gate, values);
  rounding.multiply_add(*weights.input[gate], Flow::forward, series[kInput], values);
  rounding.multiply_add(*weights.state[gate], Flow::forward, state, values);
}

void Step::store(Channels values) const {
  rounding.round(values, model.storage());
  if (model.problem.quantization) jumps.quantize(values, false);
}

void StepGradients::propagate(const Step& step, int gate, Channels gradient,
                              Channels to_state) const {
  step.store(gradient);
  step.rounding.multiply_add(*step.weights.input[gate], Flow::backward, gradient, input);
  step.rounding.multiply_add(*step.weights.state[gate], Flow::backward, gradient, to_state);
}

}  // namespace benchrnn::ref
