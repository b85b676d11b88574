// The recurrence of a whole layer in one launch, with the recurrent weights held on the chip.
#pragma once

#include <span>

#include "native/persistent/tiling.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native {

// `sweeps` are the layer's directions.
void run_persistent(benchrnn_pass pass, std::span<const Sweep> sweeps, const Tiling& tiling,
                    const View& ring, cudaStream_t stream);

}  // namespace benchrnn::native
