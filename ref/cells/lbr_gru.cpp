// Linear-before-reset GRU and AUGRU: o = tanh(x Wo + r (h Uo + b3) + bo)
#include "ref/cells/blend.hpp"

namespace benchrnn::ref {
namespace {

constexpr int kRecurrent = blend::kExtra;  // h Uo + b3, and after backward its gradient
constexpr int kRecurrentBias = 3;

std::vector<Term> terms(const Problem& /*problem*/) {
  std::vector<Term> all{{Tensor::weights_layer, blend::kCandidate, kInput, blend::kOutput},
                        {Tensor::bias, blend::kCandidate, kOnes, blend::kOutput},
                        {Tensor::weights_iter, blend::kCandidate, kState, kRecurrent},
                        {Tensor::bias, kRecurrentBias, kOnes, kRecurrent}};
  add_gate_terms(all, blend::kUpdateGate);
  add_gate_terms(all, blend::kResetGate);
  return all;
}

void forward(const Step& step) {
  const Channels r = step.series[blend::kReset], o = step.series[blend::kOutput];
  const Channels recurrent = step.series[kRecurrent];
  blend::open_gates(step);
  step.set_to_bias(kRecurrentBias, recurrent);
  step.arithmetic.multiply_add(*step.weights.state[blend::kCandidate], Flow::forward,
                               step.series[kState], recurrent);
  step.store(recurrent);
  step.set_to_bias(blend::kCandidate, o);
  for (size_t at = 0; at < o.size(); ++at) o[at] += r[at] * recurrent[at];
  step.arithmetic.multiply_add(*step.weights.input[blend::kCandidate], Flow::forward,
                               step.series[kInput], o);
  blend::forward(step);
}

void backward(const Step& step, StepGradients& gradients) {
  const Channels r = step.series[blend::kReset], d_o = step.series[blend::kOutput];
  const Channels recurrent = step.series[kRecurrent];
  blend::backward(step, gradients);
  for (size_t at = 0; at < r.size(); ++at) {
    const Lanes reset = r[at];
    r[at] = d_o[at] * recurrent[at] * logistic_slope(reset);
    recurrent[at] = d_o[at] * reset;
  }
  step.store(d_o);
  step.store(recurrent);
  step.arithmetic.multiply_add(*step.weights.input[blend::kCandidate], Flow::backward, d_o,
                               gradients.input);
  step.arithmetic.multiply_add(*step.weights.state[blend::kCandidate], Flow::backward, recurrent,
                               gradients.state);
  gradients.propagate(step, blend::kResetGate, r, gradients.state);
}

}  // namespace

const Equations kLinearBeforeResetGru{blend::saved, terms, forward, backward};

}  // namespace benchrnn::ref
