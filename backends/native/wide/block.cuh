// What one block of the wide kernel owns, and the barriers between its warps.
//
// The updating warps work in rounds. Round n takes product n - 1 of each tile, and publishes
// operand n. No product starts before all blocks have published its operand, and so before all have
// finished the product before it. Two operands for each tile are therefore enough.
#pragma once

#include "native/stage.cuh"
#include "native/sweep.hpp"
#include "native/wide/tiling.hpp"

namespace benchrnn::native::wide {

struct Launch {
  Sweep sweeps[2];
  Tiling tiling;
  std::byte* scratch;
};

// The grid is a group's blocks, by groups, by directions.
struct Block {
  __device__ explicit Block(const Launch& launch)
      : launch(launch), tiling(launch.tiling), sweep(launch.sweeps[blockIdx.z]) {}

  __device__ static int rank() { return __clusterRelativeBlockRank(); }
  __device__ int own_pairs() const {
    return max(0, min(tiling.block_pairs, tiling.tile_rows / 2 - rank() * tiling.block_pairs));
  }
  __device__ int products() const { return launch.sweeps[0].steps * tiling.work.products; }

  __device__ Stage operand_stage() const { return stage_of(tiling.operand, 0); }
  __device__ Stage weights_stage() const { return stage_of(tiling.weights, 2 * kMostStages); }
  __device__ Stage sums_stage() const { return stage_of(tiling.sums, 4 * kMostStages); }
  __device__ Mbarrier published(int tile) const { return {barrier(kBarriers - 2 - tile)}; }
  __device__ Mbarrier residents_loaded() const { return {barrier(kBarriers - 1)}; }

  __device__ std::byte* operand(int tile, int product) const {
    return launch.scratch + tiling.operands_offset +
           (2 * tile_in_grid(tile) + (product & 1)) * tiling.operand_bytes;
  }
  __device__ std::byte* counter(int tile) const {
    return launch.scratch + tiling.counters_offset + tile_in_grid(tile) * kCounterBytes;
  }

  const Launch& launch;
  const Tiling& tiling;
  const Sweep& sweep;

 private:
  __device__ Stage stage_of(const Stages& stages, int first_barrier) const {
    return {stages.offset, stages.count, stages.bytes, barrier(first_barrier)};
  }
  __device__ int tile_in_grid(int tile) const {
    return (blockIdx.z * gridDim.y + blockIdx.y) * tiling.tiles + tile;
  }
  __device__ uint32_t barrier(int index) const {
    return shared_address(tiling.barriers_offset + index * Mbarrier::kBytes);
  }
};

}  // namespace benchrnn::native::wide
