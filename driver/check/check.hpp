#pragma once

#include "driver/check/findings.hpp"
#include "driver/data/initial_gradient.hpp"
#include "ref/model.hpp"

namespace benchrnn {

// Compares the outputs that the model's tensors hold with the reference.
Findings check_outputs(const ref::Model& model, const InitialGradients& initial);

}  // namespace benchrnn
