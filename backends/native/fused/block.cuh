// What one block of the fused kernel owns, and the stages through which its operands pass.
#pragma once

#include <cuda.h>

#include "native/fused/tiling.hpp"
#include "native/peers.cuh"
#include "native/stage.cuh"
#include "native/sweep.hpp"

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
  // The grid is row tiles by column tiles.
  __device__ Tile(const Launch& launch, const Product& product) {
    const Tiling& tiling = launch.tiling;
    const int first = (launch.first_row_tile + blockIdx.x) * tiling.first.rows;
    const int column_tiles = max(product.column_tiles, 1);
    exists = blockIdx.y < product.tiles;
    column_tile = blockIdx.y % column_tiles;
    first_row = first + blockIdx.y / column_tiles * product.rows;
    end_row = min(min(first_row + product.rows, first + tiling.first.rows), tiling.work.batch);
  }

  bool exists;
  int column_tile;
  int first_row, end_row;
};

// A stage has its chunks of the operand, and after them those of the weights.
__device__ inline Stage first_stage(const Tiling& tiling) {
  return {0, tiling.stages, tiling.stage_bytes, shared_address(tiling.barriers_offset)};
}
__device__ inline Mbarrier residents_loaded(const Tiling& tiling) {
  return {shared_address(tiling.barriers_offset + 2 * kMostStages * Mbarrier::kBytes)};
}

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
