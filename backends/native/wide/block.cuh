// What one block of the wide kernel owns, and the barriers between its warps.
//
// The updating warps work in rounds. Round n takes product n - 1 of each tile, and publishes
// operand n. No product starts before all blocks have published its operand, and so before all have
// finished the product before it. Two operands for each tile are therefore enough.
#pragma once

#include "native/mbarrier.cuh"
#include "native/shared.cuh"
#include "native/sweep.hpp"
#include "native/track.cuh"
#include "native/wide/tiling.hpp"

namespace benchrnn::native::wide {

struct Launch {
  Sweep sweeps[2];
  Tiling tiling;
  std::byte* scratch;
};

// A warp's place in a round of stages. Each stage has two barriers: filled, and emptied. The whole
// warp makes it.
class Stage {
 public:
  __device__ Stage(const Stages& stages, uint32_t barriers)
      : first_(held(shared_address(stages.offset))),
        barriers_(held(barriers)),
        bytes_(held(stages.bytes)),
        count_(held(stages.count)) {}

  __device__ uint32_t address() const { return first_ + index_ * bytes_; }
  __device__ Mbarrier filled() const { return {barriers_ + 2 * index_ * Mbarrier::kBytes}; }
  __device__ Mbarrier emptied() const { return {filled().address + Mbarrier::kBytes}; }
  __device__ void await_filled() const { filled().wait(parity_); }
  __device__ void await_emptied() const { emptied().wait(parity_ ^ 1); }

  __device__ void advance() {
    if (++index_ == count_) index_ = 0, parity_ ^= 1;
  }

  __device__ void open_all(int emptying_warps) {
    index_ = threadIdx.x;
    if (index_ >= count_) return;
    filled().initialize(1);
    emptied().initialize(emptying_warps);
  }

 private:
  uint32_t first_, barriers_;
  int bytes_, count_;
  int index_ = 0, parity_ = 0;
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

  __device__ Stage operand_stage() const { return {tiling.operand, barrier(0)}; }
  __device__ Stage weights_stage() const { return {tiling.weights, barrier(2 * kMostStages)}; }
  __device__ Stage sums_stage() const { return {tiling.sums, barrier(4 * kMostStages)}; }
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
  __device__ int tile_in_grid(int tile) const {
    return (blockIdx.z * gridDim.y + blockIdx.y) * tiling.tiles + tile;
  }
  __device__ uint32_t barrier(int index) const {
    return shared_address(tiling.barriers_offset + index * Mbarrier::kBytes);
  }
};

}  // namespace benchrnn::native::wide
