#pragma once

#include <span>
#include <vector>

#include "ref/model.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

// Tries the other side of each of a row's close calls at ReLU's kink, to see which brings the
// reference nearer to the backend's gradients. Below f32, a call whose effect is lost in the noise
// stays undecided, and so do all if there are too many.
std::vector<ref::Decision> decide_kinks(const ref::Model& model, int64_t row,
                                        std::span<const ref::Site> close_calls, ref::Tape& tape);

}  // namespace benchrnn
