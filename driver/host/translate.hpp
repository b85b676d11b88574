// Between the driver's terms and the C interface's.
#pragma once

#include <vector>

#include "benchrnn/backend.h"
#include "driver/data/layout.hpp"

namespace benchrnn {

// Without its data.
ref::View to_view(const benchrnn_tensor& tensor);

std::vector<benchrnn_layer> layer_list(const ref::Problem& problem);

// It points into `problem` and `layers`.
benchrnn_problem to_interface(const Case& c, const ref::Problem& problem,
                              const std::vector<benchrnn_layer>& layers,
                              const benchrnn_device& device);

// Throws a BackendError that skips the case, if it needs what the backend has not declared.
void require_declared(const benchrnn_backend& backend, const benchrnn_problem& problem);

// The tensors as create() left them. Throws a BackendError if it changed what it may not, since
// that could loosen its own check.
Views agreed_shapes(const benchrnn_problem& asked, const benchrnn_problem& answered);

}  // namespace benchrnn
