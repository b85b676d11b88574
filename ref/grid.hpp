// The reference: a grid of cells over directions, layers and steps, in f64.
#pragma once

#include <functional>

#include "ref/arithmetic.hpp"
#include "ref/tape.hpp"

namespace benchrnn::ref {

// Called for each direction after its backward pass, while the tape holds the series of its terms.
using TermVisitor = std::function<void(const Route&)>;

// Takes the block forward and, if the problem asks, backward. Its rows' outputs are left in
// tape.outputs, in the units of their tensors.
void run_grid(const Model& model, const Block& block, Tape& tape, Arithmetic& arithmetic,
              const TermVisitor& visit_terms = {});

}  // namespace benchrnn::ref
