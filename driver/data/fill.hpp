// Filling a case's inputs. A generated value depends only on the seed, the tensor and its place.
#pragma once

#include "driver/data/initial_gradient.hpp"
#include "driver/data/layout.hpp"
#include "ref/model.hpp"

namespace benchrnn {

// What the checker needs beyond the tensors themselves.
struct Filling {
  ref::Factorizations factors;
  InitialGradients initial_gradients;
};

// Throws a UsageError for a --data file whose values the tensor cannot hold.
Filling fill_inputs(const Case& c, const ref::Problem& problem, const Views& views);

}  // namespace benchrnn
