// The warps that move data: one loads operands, one loads weights, and two announce results.
#pragma once

#include "native/copies.cuh"
#include "native/wide/block.cuh"

namespace benchrnn::native::wide {

constexpr int kAnnouncingWarps = 2;

// A tile's counter says how many operands the group's blocks have published, all together.
__device__ inline void announce_operands(const Block& block, int first_tile) {
  for (int product = 0; product < block.products(); ++product) {
    for (int tile = first_tile; tile < block.tiling.tiles; tile += kAnnouncingWarps) {
      block.published(tile).wait(product & 1);
      if (is_elected()) announce(block.counter(tile));
    }
  }
}

__device__ inline void load_operands(const Block& block) {
  const Tiling& tiling = block.tiling;
  const int bytes = tiling.operand.bytes;
  Stage stage = block.operand_stage();
  for (int product = 0; product < block.products(); ++product) {
    for (int tile = 0; tile < tiling.tiles; ++tile) {
      const std::byte* from = block.operand(tile, product) + block.rank() * tiling.chunks * bytes;
      await_count(block.counter(tile), (product + 1) * gridDim.x);
#pragma unroll 1
      for (int chunk = 0; chunk < tiling.chunks; ++chunk, from += bytes, stage.advance()) {
        stage.await_emptied();
        if (is_elected()) copy_bytes(stage.address(), from, bytes, stage.filled());
      }
    }
  }
}

// A block's resident chunks come first in its packed weights.
__device__ inline void load_weights(const Block& block) {
  const Tiling& tiling = block.tiling;
  const int bytes = tiling.weights.bytes, residents = tiling.chunks - tiling.streamed_chunks;
  const std::byte* weights =
      block.launch.scratch + int64_t{blockIdx.z * gridDim.x + blockIdx.x} * tiling.chunks * bytes;
  if (is_elected()) {
    residents == 0 ? block.residents_loaded().arrive()
                   : copy_bytes(shared_address(tiling.residents_offset), weights, residents * bytes,
                                block.residents_loaded());
  }
  if (tiling.streamed_chunks == 0) return;
  Stage stage = block.weights_stage();
  for (int64_t left = int64_t{block.products()} * tiling.tiles; left > 0; --left) {
#pragma unroll 1
    for (int chunk = residents; chunk < tiling.chunks; ++chunk, stage.advance()) {
      stage.await_emptied();
      if (is_elected())
        copy_bytes(stage.address(), weights + int64_t{chunk} * bytes, bytes, stage.filled());
    }
  }
}

}  // namespace benchrnn::native::wide
