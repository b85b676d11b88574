// The recurrence of a layer with few rows in one launch, with the recurrent weights held on the
// chip.
#pragma once

#include <span>

#include "native/persistent/tiling.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native::persistent {

// `sweeps` are a layer's directions. `scratch` has Tiling::scratch_bytes().
void run(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* scratch,
         cudaStream_t stream);

}  // namespace benchrnn::native::persistent
