// What one block of the persistent kernel owns, and how its two kinds of warp take turns.
//
// Product n takes operand n. In forward, operand 0 is the initial state. In backward, the first
// step takes sums of zero and makes operand 0, and the last product gives the initial state's
// gradient.
#pragma once

#include <cooperative_groups.h>

#include "native/persistent/tiling.hpp"
#include "native/shared.cuh"
#include "native/sweep.hpp"
#include "native/track.cuh"

namespace benchrnn::native::persistent {

struct Launch {
  Sweep sweeps[2];
  Tiling tiling;
  std::byte* scratch;
};

// The recurrent weights as the pass multiplies them: terms of depth by columns.
template <class T>
struct Weights {
  const T* data;
  int64_t depth_stride, column_stride;
};

// The grid is a group's blocks, by groups, by directions.
struct Block {
  __device__ explicit Block(const Launch& launch)
      : launch(launch), tiling(launch.tiling), sweep(launch.sweeps[blockIdx.z]) {}

  __device__ int products() const { return sweep.steps * tiling.work.products; }
  __device__ int first_unit() const { return blockIdx.x * tiling.block_units; }
  __device__ int first_row() const { return blockIdx.y * tiling.rows; }
  __device__ int own_rows() const { return min(tiling.rows, tiling.work.batch - first_row()); }

  template <class T>
  __device__ Weights<T> weights() const {
    const View& matrix = sweep.weights_iter;
    const bool is_forward = tiling.work.pass == BENCHRNN_FORWARD;
    return {reinterpret_cast<const T*>(matrix.data), matrix.strides[is_forward ? 1 : 2],
            matrix.strides[is_forward ? 2 : 1]};
  }

  __device__ std::byte* ring() const {
    return launch.scratch + int64_t{blockIdx.z * gridDim.y + blockIdx.y} * tiling.ring_slots *
                                tiling.operand_bytes();
  }

  // A unit's sums are neighbouring columns.
  __device__ uint32_t partial_sum(int depth_warp, int row, int column) const {
    const int index = (depth_warp * tiling.rows + row) * tiling.sums_pitch + column;
    return shared_address(tiling.sums_offset) + index * sizeof(float);
  }

  // Every warp calls this once, when it has read what it can without the ring.
  __device__ void await_cleared_ring() const {
    __syncwarp();
    cooperative_groups::this_grid().barrier_wait(Arrival{arrival});
  }

  using Arrival = cooperative_groups::grid_group::arrival_token;
  const Launch& launch;
  const Tiling& tiling;
  const Sweep& sweep;
  Arrival arrival{};
};

// All warps meet when the block has sent its part of an operand, and again when it has the sums.
// Keep it to one barrier: racecheck reports false hazards if different warps meet at several.
__device__ inline void sync_block() {
  __syncwarp();
  asm volatile("bar.sync 1;" : : : "memory");
}

// The other blocks send at about the same time. A read that reaches the L2 cache before their
// stores takes longer than one that starts a little later.
__device__ inline void await_sent(unsigned delay) {
  sync_block();
  for (const unsigned start = clock(); static_cast<unsigned>(clock()) - start < delay;) {
  }
}

}  // namespace benchrnn::native::persistent
