// A wide layer's forward pass on Hopper's warpgroup tensor cores, with the cell fused to the
// product.
#pragma once

#include "native/fused/tiling.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native::fused {

// `scratch` has Tiling::scratch_bytes, and keeps the weights from the first call to the second.
void pack_weights(const Sweep& sweep, const Tiling& tiling, std::byte* scratch,
                  cudaStream_t stream);
void run(const Sweep& sweep, const Tiling& tiling, std::byte* scratch, cudaStream_t stream);

}  // namespace benchrnn::native::fused
