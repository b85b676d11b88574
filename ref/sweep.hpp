// Runs the reference over many blocks, on all threads.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ref/grid.hpp"

namespace benchrnn::ref {

// Called on any thread, while the tape holds the block's outputs.
using BlockVisitor = std::function<void(const Block&, const Tape&, const CloseCalls&)>;

// `sums`, if given, gets the blocks in their order, and so the same bits from any number of
// threads.
void sweep(const Model& model, std::span<const Block> blocks, GradientSums* sums,
           const BlockVisitor& visit);

// Every output in row-major order, and nothing for an absent one. The parameters' gradients start
// from zero.
PerTensor<std::vector<double>> evaluate(const Model& model);

}  // namespace benchrnn::ref
