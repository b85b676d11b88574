// A run of the wrapped backend on private memory, which the driver does not see.
#pragma once

#include "snapshot.hpp"

namespace test_backend {

// Runs every pass of the problem. `host` only chooses the implementation.
void run_trial(benchrnn_problem problem, const benchrnn_host& host, const Snapshot& tensors);

}  // namespace test_backend
