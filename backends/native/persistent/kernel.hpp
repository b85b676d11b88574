// The recurrence of a whole layer in one launch, with the recurrent weights held on the chip.
#pragma once

#include <span>

#include "native/persistent/tiling.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native {

// The next layer's weights, which a kernel that waits for latency brings to the L2 cache.
struct Upcoming {
  struct Range {
    const std::byte* first;
    int bytes;
  };
  Range ranges[2];  // NOLINT(modernize-avoid-c-arrays): device code reads it.
};

// `sweeps` are the layer's directions.
void run_persistent(benchrnn_pass pass, std::span<const Sweep> sweeps, const Tiling& tiling,
                    const View& ring, const Upcoming& upcoming, cudaStream_t stream);

}  // namespace benchrnn::native
