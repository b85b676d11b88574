#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "ref/model.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

// Whether a row's gradients have enough channels to tell one flip from several others.
inline bool are_kinks_distinct(const ref::Problem& problem) {
  return problem.hidden_channels >= 32 &&
         problem.input_channels >= std::max<int64_t>(32, problem.hidden_channels / 4);
}

struct KinkDecisions {
  // Should one of these be wrong, the row's own gradients show that it matters little to them.
  std::vector<ref::Decision> likely;
  // Those among them that the parameters' gradients can rely on.
  std::vector<ref::Decision> sure;
};

// Tries the other side of each of a row's close calls at ReLU's kink, to see which brings the
// reference nearer to the backend's gradients. Below f32, a call whose effect is lost in the noise
// stays undecided, and so do all if there are too many.
KinkDecisions decide_kinks(const ref::Model& model, int64_t row,
                           std::span<const ref::Site> close_calls, ref::Tape& tape);

}  // namespace benchrnn
