#pragma once

#include <span>
#include <vector>

#include "ref/model.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

// Of a row's close calls at ReLU's kink, those at which the backend took the other side. Each is
// tried, and kept if it brings the reference nearer to the backend's gradients.
std::vector<ref::Site> find_flips(const ref::Model& model, int64_t row,
                                  std::span<const ref::Site> close_calls, ref::Tape& tape);

}  // namespace benchrnn
