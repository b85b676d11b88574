// Whether a case fits in memory, decided before any of it is allocated.
#pragma once

#include "driver/model/case.hpp"

namespace benchrnn {

// Of the case's tensors. It cannot overflow, whatever the sizes.
double tensor_bytes(const Case& c);

// Of the tensors and the reference, on that many threads. The backend's own memory comes on top.
double driver_bytes(const Case& c, int threads);

// What this process may still take: the machine's free memory, or less under a cgroup or ulimit.
double available_bytes();

}  // namespace benchrnn
