// A wide layer's recurrence, forward or backward, on Hopper's warpgroup tensor cores.
#pragma once

#include <span>

#include "native/sweep.hpp"
#include "native/wide/tiling.hpp"

namespace benchrnn::native::wide {

// There is a sweep for each direction. `scratch` has Tiling::scratch_bytes. It keeps the weights
// for all of a layer's sweeps, and must be cleared before each.
void pack_weights(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* scratch,
                  cudaStream_t stream);
void clear_exchange(const Tiling& tiling, std::byte* scratch, cudaStream_t stream);
void run(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* scratch,
         cudaStream_t stream);

}  // namespace benchrnn::native::wide
