// The reference: a grid of cells over directions, layers and steps, in f64.
#pragma once

#include <array>
#include <vector>

#include "ref/block.hpp"
#include "ref/gradient_sums.hpp"
#include "ref/model.hpp"
#include "ref/tape.hpp"

namespace benchrnn::ref {

using CloseCalls = std::array<std::vector<Site>, kLanes>;

// Takes the block forward and, if the problem asks, backward. Its rows' outputs are left in
// tape.outputs, in the units of their tensors, and their share of the parameters' gradients is
// added to `sums`, if given. Returns Jumps::close_calls.
CloseCalls run_grid(const Model& model, const Block& block, Tape& tape, GradientSums* sums);

}  // namespace benchrnn::ref
