#include "ref/cells/cell.hpp"

namespace benchrnn::ref {

const Cell& cell_of(CellKind kind) {
  using Names = decltype(Cell::gate_names);
  constexpr Names kLstmGates{"input", "forget", "candidate", "output"};
  constexpr Names kGruGates{"update", "reset", "candidate", "candidate's recurrent part"};
  // In CellKind's order: gates, bias gates, blends the state, has attention, memory gate.
  static const std::array<Cell, 6> cells{{
      {1, 1, false, false, -1, {}, kRnn},
      {4, 4, false, false, 1, kLstmGates, kLstm},
      {3, 3, true, false, 0, kGruGates, kGru},
      {3, 4, true, false, 0, kGruGates, kLinearBeforeResetGru},
      {3, 3, true, true, 0, kGruGates, kGru},
      {3, 4, true, true, 0, kGruGates, kLinearBeforeResetGru},
  }};
  return cells[static_cast<size_t>(kind)];
}

std::vector<Term> terms_of(const Problem& problem) {
  return cell_of(problem.cell).equations.terms(problem);
}

std::string_view gate_name(const Problem& problem, Tensor tensor, int64_t gate) {
  const bool is_peephole = primal(tensor) == Tensor::weights_peephole;
  return cell_of(problem.cell).gate_names[is_peephole ? kPeepholeGates[gate] : gate];
}

TermLines term_lines(const View& gradient, const Term& term, int64_t stacked_layer) {
  if (term.operand == kOnes) return {{stacked_layer * gradient.dims[2] + term.gate, 1}, 1};
  return {matrix_lines(gradient, stacked_layer, term.gate), gradient.dims[2]};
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
  arithmetic.multiply_add(*weights.input[gate], Flow::forward, series[kInput], values);
  arithmetic.multiply_add(*weights.state[gate], Flow::forward, state, values);
}

void Step::store(Channels values) const {
  arithmetic.round(values, model.storage());
  if (model.problem.quantization) arithmetic.quantize(values);
}

void StepGradients::propagate(const Step& step, int gate, Channels gradient,
                              Channels to_state) const {
  step.store(gradient);
  step.arithmetic.multiply_add(*step.weights.input[gate], Flow::backward, gradient, input);
  step.arithmetic.multiply_add(*step.weights.state[gate], Flow::backward, gradient, to_state);
}

}  // namespace benchrnn::ref
