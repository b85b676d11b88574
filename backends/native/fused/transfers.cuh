// The three warps that move data: one loads operands, one loads weights, and one announces results.
//
// The blocks of a row tile count their finished products on one counter. None can finish a product
// before all have finished the one before, so the count says which operands are whole. The launch
// is cooperative, so every block that is waited for is running.
#pragma once

#include "native/copies.cuh"
#include "native/fused/block.cuh"

namespace benchrnn::native::fused {

__device__ inline std::byte* counter_of(const Launch& launch) {
  return launch.scratch + launch.tiling.counters_offset +
         int64_t{launch.first_row_tile + blockIdx.x} * kCounterBytes;
}

__device__ inline void announce_results(const Launch& launch) {
  const Tiling& tiling = launch.tiling;
  const int64_t results = int64_t{launch.sweep.steps} << Tile(launch, tiling.second).exists;
  for (int64_t result = 0; result < results; ++result) {
    await_stored(tiling);
    if (threadIdx.x % 32 == 0) announce(counter_of(launch));
  }
}

__device__ inline void copy_tile(uint32_t to, const CUtensorMap& map, int channel, int row,
                                 Mbarrier barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3}], [%4];"
      :
      : "r"(to), "l"(&map), "r"(channel), "r"(row), "r"(barrier.address)
      : "memory");
}

__device__ inline void load_operands(const Launch& launch) {
  const Tiling& tiling = launch.tiling;
  const Tile first(launch, tiling.first), second(launch, tiling.second);
  const int chunk_channels = uniform(kChunkBytes / tiling.work.element_bytes);
  Stage stage = first_stage(tiling);
  const auto load = [&](const CUtensorMap& map, int row, const Product& product, int chunks) {
    const int together = stage_chunks(product.columns), bytes = product.rows * kChunkBytes;
#pragma unroll 1
    for (int chunk = 0; chunk < chunks; chunk += together, stage.advance()) {
      stage.await_emptied();
      if (!is_elected()) continue;
      stage.filled().arrive(together * bytes);
#pragma unroll
      for (int at = 0; at < stage_chunks(0) && at < together; ++at)
        copy_tile(stage.address() + at * bytes, map, (chunk + at) * chunk_channels, row,
                  stage.filled());
    }
  };
  uint32_t count = 0;
  for (int step = 0; step < launch.sweep.steps; ++step) {
    load(launch.input_map, launch.sweep.time_of(step) * tiling.work.batch + first.first_row,
         tiling.first, tiling.input_chunks);
    await_count(counter_of(launch), count);
    load(launch.states_map, step % 2 * tiling.work.batch + first.first_row, tiling.first,
         tiling.first.chunks - tiling.input_chunks);
    count += tiling.first.tiles;
    if (second.exists) {
      await_count(counter_of(launch), count);
      load(launch.inner_map, second.first_row, tiling.second, tiling.second.chunks);
    }
    count += tiling.second.tiles;
  }
}

// Both blocks of a cluster call this, and each copies half of the bytes to both.
__device__ inline void copy_to_pair(uint32_t to, const std::byte* from, int bytes,
                                    Mbarrier barrier) {
  const int first = blockIdx.x % 2 * (bytes / 2);
  barrier.arrive(bytes);
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1], %2, [%3], %4;"
      :
      : "r"(to + first), "l"(from + first), "r"(bytes / 2), "r"(barrier.address),
        "h"(uint16_t{0b11})
      : "memory");
}

// It does not wait for the states, so it runs ahead by all the stages.
__device__ inline void load_weights(const Launch& launch) {
  const Tiling& tiling = launch.tiling;
  const int products = 1 + Tile(launch, tiling.second).exists;
  const auto weights_of = [&](const Product& product) {
    return launch.scratch + product.packed_offset +
           int64_t{Tile(launch, product).column_tile} * product.chunks * product.chunk_bytes();
  };
  const std::byte *first = weights_of(tiling.first), *second = weights_of(tiling.second);
  Stage stage = first_stage(tiling);
  const auto load = [&](const Product& product, const std::byte* weights) {
    if (tiling.has_residents) {
      if (!is_elected()) return;
      return copy_bytes(shared_address(product.resident_offset), weights,
                        product.chunks * product.chunk_bytes(), residents_loaded(tiling));
    }
    const int together = stage_chunks(product.columns), bytes = together * product.chunk_bytes();
    const int offset = together * product.rows * kChunkBytes;
#pragma unroll 1
    for (int chunk = 0; chunk < product.chunks;
         chunk += together, weights += bytes, stage.advance()) {
      stage.await_emptied();
      if (!is_elected()) continue;
      tiling.cluster_blocks == 1
          ? copy_bytes(stage.address() + offset, weights, bytes, stage.filled())
          : copy_to_pair(stage.address() + offset, weights, bytes, stage.filled());
    }
  };
  for (int step = 0; step < (tiling.has_residents ? 1 : launch.sweep.steps); ++step) {
    load(tiling.first, first);
    if (products == 2) load(tiling.second, second);
  }
  // A block must not end before its partner has released its last stages.
  for (int left = tiling.cluster_blocks == 1 ? 0 : tiling.stages; left > 0; --left, stage.advance())
    stage.await_emptied();
}

}  // namespace benchrnn::native::fused
