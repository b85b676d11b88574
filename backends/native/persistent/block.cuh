// What one block of a persistent kernel owns, and the barriers between its two kinds of warp.
//
// Product n takes operand n. In forward, operand 0 is the initial state. In backward, the first
// step takes sums of zero and makes operand 0, and the last product leaves the first step.
#pragma once

#include <cooperative_groups.h>

#include "native/persistent/tiling.hpp"
#include "native/shared.cuh"
#include "native/sweep.hpp"
#include "native/track.cuh"

namespace benchrnn::native {

struct Launch {
  Sweep sweeps[2];
  Tiling tiling;
  benchrnn_pass pass;
  std::byte* ring;
};

// The grid is a group's blocks, by groups, by directions.
struct Block {
  __device__ explicit Block(const Launch& launch)
      : launch(launch), tiling(launch.tiling), sweep(launch.sweeps[blockIdx.z]) {}

  __device__ bool is_alone() const { return tiling.exchange == Exchange::block; }
  __device__ int products() const { return sweep.steps * tiling.recurrence.products; }
  __device__ int first_unit() const { return blockIdx.x * tiling.block_units; }
  __device__ int first_row() const { return blockIdx.y * tiling.tiles * tiling.tile_rows; }
  __device__ int rows() const {
    return min(tiling.tiles * tiling.tile_rows, tiling.recurrence.batch - first_row());
  }

  __device__ uint32_t partial_sum(int depth_warp, int row, int column) const {
    const int index = (depth_warp * tiling.tile_rows + row) * tiling.sums_pitch + column;
    return shared_address(tiling.sums_offset) + index * sizeof(float);
  }

  // Every warp calls this once, when it has read what it can without the ring.
  __device__ void await_open_ring() const {
    __syncwarp();
    if (!is_alone()) cooperative_groups::this_grid().barrier_wait(Arrival{arrival});
  }

  using Arrival = cooperative_groups::grid_group::arrival_token;
  const Launch& launch;
  const Tiling& tiling;
  const Sweep& sweep;
  Arrival arrival{};
};

// All of a block's warps meet once at the start, and then twice for each tile.
enum class Barrier { started = 1, sums_ready, sums_taken };

template <Barrier kBarrier>
__device__ void meet_at() {
  __syncwarp();
  asm volatile("bar.sync %0;" : : "n"(static_cast<int>(kBarrier)) : "memory");
}

}  // namespace benchrnn::native
