// Runs the reference over a whole problem, on all threads.
#pragma once

#include <vector>

#include "ref/grid.hpp"

namespace benchrnn::ref {

// Every output in row-major order, and nothing for an absent one. The parameters' gradients start
// from zero.
PerTensor<std::vector<double>> evaluate(const Model& model);

}  // namespace benchrnn::ref
