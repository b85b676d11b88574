#include "ref/cells/cell.hpp"

namespace benchrnn::ref {

std::span<const Cell> all_cells() {
  using Names = decltype(Cell::gate_names);
  constexpr Names kLstmGates{"input", "forget", "candidate", "output"};
  constexpr Names kGruGates{"update", "reset", "candidate", "candidate's recurrent part"};
  // Gates, bias gates, roles; cell state, blend, attention; memory gate, stack gain.
  static const auto cells = std::to_array<Cell>({
      {"VANILLA_RNN", 1, 1, 1, false, false, false, -1, 1, {}, kRnn},
      {"VANILLA_LSTM", 4, 4, 3, true, false, false, 1, 2, kLstmGates, kLstm},
      {"VANILLA_GRU", 3, 3, 2, false, true, false, 0, 1.25, kGruGates, kGru},
      {"LBR_GRU", 3, 4, 2, false, true, false, 0, 1.25, kGruGates, kLinearBeforeResetGru},
      {"VANILLA_AUGRU", 3, 3, 2, false, true, true, 0, 1.25, kGruGates, kGru},
      {"LBR_AUGRU", 3, 4, 2, false, true, true, 0, 1.25, kGruGates, kLinearBeforeResetGru},
      {"COUPLED_LSTM", 4, 4, 3, true, false, false, 1, 2, kLstmGates, kCoupledLstm},
  });
  return cells;
}

std::vector<Term> terms_of(const Model& model) {
  const Problem& problem = model.problem;
  std::vector<Term> terms = cell_of(problem.cell).equations.terms(problem);
  if (!problem.omitted.bias && !model.has_two_bias_gradients()) return terms;
  std::erase_if(terms, [](const Term& term) { return term.parameter == Tensor::bias; });
  if (problem.omitted.bias) return terms;
  // Each of the two biases is added to one matrix's product.
  for (const Term& term : std::vector(terms)) {
    const int first = term.operand == kInput ? 0 : static_cast<int>(problem.gates());
    if (term.parameter == Tensor::weights_layer || term.parameter == Tensor::weights_iter)
      terms.push_back({Tensor::bias, first + term.gate, kOnes, term.gradient});
  }
  return terms;
}

std::string gate_name(const Model& model, Tensor tensor, int64_t gate) {
  const Cell& cell = cell_of(model.problem.cell);
  if (primal(tensor) == Tensor::weights_peephole) gate = kPeepholeGates[gate];
  if (primal(tensor) != Tensor::bias || !model.has_two_bias_gradients())
    return std::string(cell.gate_names[gate]);
  return std::string(cell.gate_names[gate % cell.gates]) + (cell.gates > 1 ? ", " : "") +
         (gate < cell.gates ? "first bias" : "second bias");
}

TermLines term_lines(const Model& model, const Term& term, int64_t stacked_layer) {
  const View& gradient = model.tensors[diff(term.parameter)];
  if (term.operand == kOnes) return {{stacked_layer * gradient.dims[2] + term.gate, 1}, 1};
  const Layer layer = model.problem.layer(stacked_layer / model.problem.directions());
  return {matrix_lines(gradient, stacked_layer, term.gate),
          term.operand == kInput ? layer.input_channels : gradient.dims[2]};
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

void Step::activate(int role, Channels values, double linear_scale) const {
  const float clip = role == kOfCellState ? 0 : model.problem.clip;
  arithmetic.activate({weights.functions[role], clip}, values, linear_scale);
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
