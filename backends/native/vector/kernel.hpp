// The recurrence of up to four rows in one launch, with the recurrent weights in registers.
#pragma once

#include <span>

#include "native/sweep.hpp"
#include "native/vector/tiling.hpp"

namespace benchrnn::native::vector {

// `sweeps` are a layer's directions. `ring` has Tiling::ring_bytes().
void run(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* ring, cudaStream_t stream);

}  // namespace benchrnn::native::vector
