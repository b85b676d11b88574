// The recurrence of a narrow layer in one launch, on Hopper's thread block clusters.
#pragma once

#include <span>

#include "native/cluster/tiling.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native::cluster {

// How many clusters of each size the current GPU runs at once.
ClusterCounts count_clusters();

// `sweeps` are a layer's directions. `packed` has Tiling::packed_bytes() for each.
void pack_weights(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* packed,
                  cudaStream_t stream);
void run(std::span<const Sweep> sweeps, const Tiling& tiling, const std::byte* packed,
         cudaStream_t stream);

}  // namespace benchrnn::native::cluster
