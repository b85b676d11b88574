// What all GRUs share. With the attention a, which is 0 in a plain GRU:
// u = logistic(x Wu + h Uu + bu)     r = logistic(x Wr + h Ur + br)
// h' = (1 - a) u h + (1 - (1 - a) u) o, for a candidate o = tanh(...) that each GRU defines
#pragma once

#include "ref/cells/cell.hpp"

namespace benchrnn::ref::blend {

inline constexpr int kUpdateGate = 0, kResetGate = 1, kCandidate = 2;
inline constexpr int kUpdate = kSaved + kUpdateGate, kReset = kSaved + kResetGate;
inline constexpr int kOutput = kSaved + kCandidate, kExtra = kOutput + 1;

inline std::vector<int64_t> saved(const Problem& problem) {
  const int64_t width = problem.hidden_channels;
  return {width, width, width, width};
}

inline void open_gates(const Step& step) {
  for (const int gate : {kUpdateGate, kResetGate}) {
    step.preactivate(gate, step.series[kState], step.series[kSaved + gate]);
    step.activate(kOfGate, step.series[kSaved + gate], kLinearGateScales[gate]);
  }
}

// Given the candidate's sum.
inline void forward(const Step& step) {
  const Channels h = step.series[kState], u = step.series[kUpdate], o = step.series[kOutput];
  step.activate(kOfCandidate, o, kLinearGateScales[kCandidate]);
  for (size_t at = 0; at < h.size(); ++at) {
    const Lanes kept = (1 - step.attention) * u[at];
    step.next_state[at] = kept * h[at] + (1 - kept) * o[at];
  }
}

// Replaces u and o by the gradients of their sums.
inline void backward(const Step& step, StepGradients& gradients) {
  const Channels h = step.series[kState], u = step.series[kUpdate], o = step.series[kOutput];
  // A kernel that takes h' as o + u (h - o), as PyTorch does, stores dh u and subtracts it from dh.
  const Channels passed = gradients.spare.first(h.size());
  for (size_t at = 0; at < h.size(); ++at)
    passed[at] = gradients.next_state[at] * ((1 - step.attention) * u[at]);
  step.store(passed);
  for (size_t at = 0; at < h.size(); ++at) {
    const Lanes dh = gradients.next_state[at];
    const Lanes d_kept = dh * (h[at] - o[at]);
    gradients.attention -= d_kept * u[at];
    gradients.state[at] += passed[at];
    u[at] = d_kept * (1 - step.attention) * logistic_slope(u[at]);
    o[at] = (dh - passed[at]) * tanh_slope(o[at]);
  }
  gradients.propagate(step, kUpdateGate, u, gradients.state);
}

}  // namespace benchrnn::ref::blend
