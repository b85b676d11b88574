// The gradients that follow from those of a layer's gates, by products and sums over its steps.
#pragma once

#include "native/queues.hpp"
#include "native/wiring.hpp"

namespace benchrnn::native {

// Makes the input's gradient for the steps of these sweeps, one for each direction.
void propagate_to_input(const Wiring& wiring, const std::vector<Sweep>& sweeps, Gemm& gemm);

// Adds independent tasks for the gradients of one direction's weights and bias, and the
// attention's.
void add_parameter_tasks(const Wiring& wiring, int direction, const Sweep& sweep,
                         std::vector<Task>& tasks);

}  // namespace benchrnn::native
