// What one block of the cluster kernel owns, and how its two kinds of warp take turns.
//
// For each tile and product there are two barriers: one says that the operand is whole, and one
// that the sums are. Even and odd products have barriers of their own. A block is never more than
// one product ahead of another, since it needs a part of every product from each, so two copies of
// what crosses the cluster are enough.
//
// The hardware starts a cluster's blocks together, and clusters never wait for each other.
#pragma once

#include "native/cluster/tiling.hpp"
#include "native/peers.cuh"
#include "native/shared.cuh"
#include "native/sweep.hpp"

namespace benchrnn::native::cluster {

struct Launch {
  Sweep sweeps[2];
  Tiling tiling;
  const std::byte* packed_weights;
  bool prefetches;  // the sequences are too large for the L2 cache
};

// The grid is a cluster's blocks, by clusters, by directions.
struct Block {
  __device__ explicit Block(const Launch& launch)
      : launch(launch), tiling(launch.tiling), sweep(launch.sweeps[blockIdx.z]) {}

  __device__ int first_row() const { return blockIdx.y * tiling.tiles * tiling.tile_rows; }
  __device__ int turns() const { return sweep.steps * tiling.work.products; }

  const Launch& launch;
  const Tiling& tiling;
  const Sweep& sweep;
};

__device__ inline Mbarrier operand_barrier(uint32_t region, int product) {
  return {region + (product & 1) * Mbarrier::kBytes};
}
__device__ inline Mbarrier sums_barrier(uint32_t region, int product) {
  return operand_barrier(region + 2 * Mbarrier::kBytes, product);
}
__device__ inline int parity_of(int product) { return product >> 1 & 1; }

}  // namespace benchrnn::native::cluster
