// i = logistic(x Wi + h Ui + Pi c + bi)      f = logistic(x Wf + h Uf + Pf c + bf)
// g = tanh(x Wg + h Ug + bg)                 c' = f c + i g
// o = logistic(x Wo + h Uo + Po c' + bo)     h' = o tanh(c'), times R with a projection
// The coupled LSTM has f = 1 - i.
#include <algorithm>

#include "ref/cells/cell.hpp"

namespace benchrnn::ref {
namespace {

constexpr int kInputGate = 0, kForgetGate = 1, kCandidate = 2, kOutputGate = 3, kGates = 4;
constexpr int kSquashedCell = kSaved + kGates;
constexpr int kUnprojected = kSquashedCell + 1;
constexpr int kProjectedGradient = kUnprojected + 1;
constexpr int kPeepholeGradients = kProjectedGradient + 1;

std::vector<int64_t> saved(const Problem& problem) {
  std::vector<int64_t> widths(kGates + 1, problem.hidden_channels);
  widths.push_back(problem.projection ? problem.hidden_channels : 0);
  widths.push_back(problem.projection ? problem.output_channels : 0);
  widths.insert(widths.end(), kPeepholeGates.size(),
                problem.peephole ? problem.hidden_channels : 0);
  return widths;
}

std::vector<Term> terms(const Problem& problem) {
  std::vector<Term> all;
  for (int gate = 0; gate < kGates; ++gate) add_gate_terms(all, gate);
  if (problem.projection) {
    all.push_back({Tensor::weights_projection, 0, kUnprojected, kProjectedGradient});
  }
  for (int peephole = 0; problem.peephole && peephole < 3; ++peephole) {
    all.push_back({Tensor::weights_peephole, peephole, kOnes, kPeepholeGradients + peephole});
  }
  return all;
}

// to += P[peephole] from
void add_peephole(const Step& step, int peephole, ConstChannels from, Channels to) {
  if (!step.model.problem.peephole) return;
  const double* weights = &step.weights.peephole[peephole * step.channels()];
  for (size_t at = 0; at < to.size(); ++at) add_scaled(to[at], weights[at], from[at]);
}

// Every configuration stores the cell state, whose tensors may be absent, as it does the bias.
const Format& cell_state_format(const Step& step) {
  return format_of(step.model.tensors[Tensor::bias].type);
}

template <bool kIsCoupled>
void forward(const Step& step) {
  const auto gate = [&](int index) { return step.series[kSaved + index]; };
  const Channels i = gate(kInputGate), f = gate(kForgetGate);
  const Channels g = gate(kCandidate), o = gate(kOutputGate);
  const Channels c = step.cell_state, next_c = step.next_cell_state;
  const Channels squashed = step.series[kSquashedCell];

  for (int index = 0; index < kGates; ++index) {
    step.preactivate(index, step.series[kState], gate(index));
  }
  add_peephole(step, 0, c, i);
  add_peephole(step, 1, c, f);
  step.activate(kOfGate, i, kLinearGateScales[kInputGate]);
  if constexpr (kIsCoupled) {
    for (size_t at = 0; at < f.size(); ++at) f[at] = 1 - i[at];
    step.arithmetic.round(f, step.model.storage());
  } else {
    step.activate(kOfGate, f, kLinearGateScales[kForgetGate]);
  }
  step.activate(kOfCandidate, g, kLinearGateScales[kCandidate]);
  for (size_t at = 0; at < c.size(); ++at) next_c[at] = f[at] * c[at] + i[at] * g[at];
  step.arithmetic.round(next_c, cell_state_format(step));

  add_peephole(step, 2, next_c, o);
  step.activate(kOfGate, o, kLinearGateScales[kOutputGate]);
  std::ranges::copy(next_c, squashed.begin());
  step.activate(kOfCellState, squashed, kLinearCellScale);

  const bool projects = step.model.problem.projection;
  const Channels h = projects ? step.series[kUnprojected] : step.next_state;
  for (size_t at = 0; at < h.size(); ++at) h[at] = o[at] * squashed[at];
  if (!projects) return;
  step.store(h);
  std::ranges::fill(step.next_state, Lanes{});
  step.arithmetic.multiply_add(*step.weights.projection, Flow::forward, h, step.next_state);
}

// The gradient of o tanh(c'). A projection's goes to `spare`.
ConstChannels unproject(const Step& step, const StepGradients& gradients, Channels spare) {
  if (!step.model.problem.projection) return gradients.next_state;
  const Channels projected = step.series[kProjectedGradient];
  std::ranges::copy(gradients.next_state, projected.begin());
  step.store(projected);
  std::ranges::fill(spare, Lanes{});
  step.arithmetic.multiply_add(*step.weights.projection, Flow::backward, projected, spare);
  return spare;
}

// Each gate is replaced by the gradient of its sum.
void backward(const Step& step, StepGradients& gradients) {
  const auto gate = [&](int index) { return step.series[kSaved + index]; };
  const Channels i = gate(kInputGate), f = gate(kForgetGate);
  const Channels g = gate(kCandidate), o = gate(kOutputGate);
  const Channels c = step.cell_state, dc = gradients.cell_state;
  const Channels squashed = step.series[kSquashedCell];
  const ConstChannels dh = unproject(step, gradients, gradients.spare.first(c.size()));

  for (size_t at = 0; at < c.size(); ++at) {
    dc[at] += dh[at] * o[at] * tanh_slope(squashed[at]);
    o[at] = dh[at] * squashed[at] * logistic_slope(o[at]);
  }
  add_peephole(step, 2, o, dc);
  for (size_t at = 0; at < c.size(); ++at) {
    const Lanes input = i[at], forget = f[at], candidate = g[at];
    i[at] = dc[at] * candidate * logistic_slope(input);
    f[at] = dc[at] * c[at] * logistic_slope(forget);
    g[at] = dc[at] * input * tanh_slope(candidate);
    dc[at] *= forget;
  }
  add_peephole(step, 0, i, dc);
  add_peephole(step, 1, f, dc);
  for (int index = 0; index < kGates; ++index) {
    gradients.propagate(step, index, gate(index), gradients.state);
  }
  for (int peephole = 0; step.model.problem.peephole && peephole < 3; ++peephole) {
    const Channels seen = kPeepholeGates[peephole] == kOutputGate ? step.next_cell_state : c;
    const Channels sum = gate(kPeepholeGates[peephole]);
    const Channels product = step.series[kPeepholeGradients + peephole];
    for (size_t at = 0; at < c.size(); ++at) product[at] = sum[at] * seen[at];
  }
}

}  // namespace

const Equations kLstm{saved, terms, forward<false>, backward};
const Equations kCoupledLstm{saved, terms, forward<true>, nullptr};

}  // namespace benchrnn::ref
