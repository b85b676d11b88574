// dst_layer, when a sweep cannot write it: a sum of two directions, or 8-bit states.
#pragma once

#include "native/sweep.hpp"

namespace benchrnn::native {

// Writes the sweep's states, plus `other_states` unless that is absent.
void write_output(const View& output, const Sweep& sweep, const View& other_states,
                  cudaStream_t stream);

}  // namespace benchrnn::native
