// Between the driver's terms and the C interface's.
#pragma once

#include "benchrnn/backend.h"
#include "driver/data/layout.hpp"

namespace benchrnn {

// It points into `problem`.
benchrnn_problem to_interface(const Case& c, const ref::Problem& problem,
                              const benchrnn_device& device);

// The tensors as create() left them. Throws a BackendError if it changed what it may not, since
// that could loosen its own check.
Views agreed_shapes(const benchrnn_problem& asked, const benchrnn_problem& answered);

}  // namespace benchrnn
