// What one block of the fused kernel owns, and the stages through which its operands pass.
#pragma once

#include <cuda.h>

#include "native/fused/tiling.hpp"
#include "native/mbarrier.cuh"
#include "native/shared.cuh"
#include "native/sweep.hpp"
#include "native/track.cuh"

namespace benchrnn::native::fused {

constexpr int kWarpgroupThreads = 128;

struct Launch {
  // `states` has two slots: step n reads slot n % 2, and writes the other.
  CUtensorMap input_map, states_map, inner_map;
  View states, inner;
  Sweep sweep;
  Tiling tiling;
  std::byte* scratch;
  int first_row_tile;
  float level_size;  // in int8
  bool is_aligned;   // four units of any sequence can move in one access
};

// A block's share of a product.
struct Tile {
  // The grid is column tiles by row tiles.
  __device__ Tile(const Launch& launch, const Product& product) {
    const Tiling& tiling = launch.tiling;
    const int first = (launch.first_row_tile + blockIdx.y) * tiling.first.rows;
    const int column_tiles = max(product.column_tiles, 1);
    exists = blockIdx.x < product.tiles;
    column_tile = blockIdx.x % column_tiles;
    first_row = first + blockIdx.x / column_tiles * product.rows;
    end_row = min(min(first_row + product.rows, first + tiling.first.rows), tiling.work.batch);
  }

  bool exists;
  int column_tile;
  int first_row, end_row;
};

// A warp's place in the round of stages. The whole warp makes it.
class Stage {
 public:
  __device__ explicit Stage(const Tiling& tiling)
      : first_(held(shared_address(0))),
        first_barrier_(held(filled(tiling, 0).address)),
        bytes_(held(tiling.stage_bytes)),
        count_(held(tiling.stages)) {}

  __device__ static Mbarrier filled(const Tiling& tiling, int index) {
    return {shared_address(tiling.barriers_offset + index * Mbarrier::kBytes)};
  }
  __device__ static Mbarrier emptied(const Tiling& tiling, int index) {
    return filled(tiling, kMostStages + index);
  }
  __device__ static Mbarrier residents_loaded(const Tiling& tiling) {
    return filled(tiling, 2 * kMostStages);
  }

  __device__ Mbarrier filled() const { return {first_barrier_ + index_ * Mbarrier::kBytes}; }
  __device__ Mbarrier emptied() const {
    return {filled().address + kMostStages * Mbarrier::kBytes};
  }
  __device__ void await_filled() const { filled().wait(parity_); }
  __device__ void await_emptied() const { emptied().wait(parity_ ^ 1); }

  // Its chunks of the operand, and after them those of the weights.
  __device__ uint32_t operand() const { return first_ + index_ * bytes_; }

  __device__ void advance() {
    if (++index_ == count_) index_ = 0, parity_ ^= 1;
  }

 private:
  uint32_t first_, first_barrier_;
  int bytes_, count_;
  int index_ = 0, parity_ = 0;
};

// The second warpgroup leaves the tensor cores to the first for the end of a product. Each then
// applies some of its cells while the other multiplies.
__device__ inline void await_leader() { asm volatile("bar.sync 2, 256;" : : : "memory"); }
__device__ inline void release_follower() { asm volatile("bar.arrive 2, 256;" : : : "memory"); }

// The multiplying warps tell the announcing warp that they have stored their results.
__device__ inline void report_stored(const Tiling& tiling) {
  __syncwarp();
  asm volatile("bar.arrive 1, %0;" : : "r"(tiling.warpgroups * kWarpgroupThreads + 32) : "memory");
}
__device__ inline void await_stored(const Tiling& tiling) {
  __syncwarp();
  asm volatile("bar.sync 1, %0;" : : "r"(tiling.warpgroups * kWarpgroupThreads + 32) : "memory");
}

}  // namespace benchrnn::native::fused
