// GRU and AUGRU: o = tanh(x Wo + (r h) Uo + bo)
#include <algorithm>

#include "ref/cells/blend.hpp"

namespace benchrnn::ref {
namespace {

constexpr int kResetState = blend::kExtra;

std::vector<Term> terms(const Problem& /*problem*/) {
  std::vector<Term> all;
  add_gate_terms(all, blend::kUpdateGate);
  add_gate_terms(all, blend::kResetGate);
  add_gate_terms(all, blend::kCandidate, kResetState);
  return all;
}

void forward(const Step& step) {
  const Channels h = step.series[kState], r = step.series[blend::kReset];
  const Channels reset_state = step.series[kResetState];
  blend::open_gates(step);
  for (size_t at = 0; at < h.size(); ++at) reset_state[at] = r[at] * h[at];
  step.store(reset_state);
  step.preactivate(blend::kCandidate, reset_state, step.series[blend::kOutput]);
  blend::forward(step);
}

void backward(const Step& step, StepGradients& gradients) {
  const Channels h = step.series[kState], r = step.series[blend::kReset];
  const Channels d_reset_state = gradients.spare.first(h.size());
  blend::backward(step, gradients);
  std::ranges::fill(d_reset_state, Lanes{});
  gradients.propagate(step, blend::kCandidate, step.series[blend::kOutput], d_reset_state);
  for (size_t at = 0; at < h.size(); ++at) {
    gradients.state[at] += d_reset_state[at] * r[at];
    r[at] = d_reset_state[at] * h[at] * logistic_slope(r[at]);
  }
  gradients.propagate(step, blend::kResetGate, r, gradients.state);
}

}  // namespace

const Equations kGru{blend::saved, terms, forward, backward};

}  // namespace benchrnn::ref
