// h' = activation(x W + h U + b)
#include <algorithm>

#include "ref/cells/cell.hpp"

namespace benchrnn::ref {
namespace {

// Forward saves the result here, or for ReLU its input. Backward leaves the input's gradient.
constexpr int kGate = kSaved;

std::vector<int64_t> saved(const Problem& problem) { return {problem.hidden_channels}; }

std::vector<Term> terms(const Problem& /*problem*/) {
  std::vector<Term> all;
  add_gate_terms(all, 0);
  return all;
}

void forward(const Step& step) {
  const Problem& problem = step.model.problem;
  const Channels gate = step.series[kGate];
  step.preactivate(0, step.series[kState], gate);
  if (problem.has_relu() && problem.clip == 0) {
    std::ranges::copy(gate, step.next_state.begin());
    step.arithmetic.rectify(step.next_state);
    return;
  }
  step.activate(kOfGate, gate, kLinearGateScales[0]);
  std::ranges::copy(gate, step.next_state.begin());
}

void backward(const Step& step, StepGradients& gradients) {
  const Problem& problem = step.model.problem;
  const Channels gate = step.series[kGate];
  if (problem.has_relu()) {
    step.arithmetic.differentiate_relu(gate);
  } else if (problem.linear) {
    // No derivative, but what --skip-nonlinear means in oneDNN.
    for (Lanes& y : gate) y *= static_cast<double>(kLinearGateScales[0]);
  } else if (problem.activation == Activation::logistic) {
    for (Lanes& y : gate) y = logistic_slope(y);
  } else {
    for (Lanes& y : gate) y = tanh_slope(y);
  }
  for (size_t at = 0; at < gate.size(); ++at) gate[at] *= gradients.next_state[at];
  gradients.propagate(step, 0, gate, gradients.state);
}

}  // namespace

const Equations kRnn{saved, terms, forward, backward};

}  // namespace benchrnn::ref
