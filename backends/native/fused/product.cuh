// A warpgroup's product: 64 rows by up to 256 columns, from the stages into its registers.
#pragma once

#include "native/fused/block.cuh"
#include "native/warpgroup.cuh"

namespace benchrnn::native::fused {

// A narrow product uses the first of them.
constexpr int kMostSums = kMostGroups * kGroupColumns / 2;

// A stage is released while the next is multiplied.
template <class T, int kColumns>
__device__ __forceinline__ void multiply_chunks(Sum<T> (&sums)[kMostSums], const Product& product,
                                                Stage& stage, int warpgroup, const Tiling& tiling,
                                                bool adds) {
  constexpr int kTogether = stage_chunks(kColumns), kWeightsBytes = kColumns * kChunkBytes;
  const int operand_bytes = product.rows * kChunkBytes;
  const bool has_residents = tiling.has_residents;
  const int lead = tiling.lead, lane = threadIdx.x % 32;
  const bool releases = lane < tiling.cluster_blocks;  // the stage, in the block of its number
  uint32_t resident = uniform(shared_address(product.resident_offset));
  const int meeting = lead == 0 ? -1 : product.chunks - warpgroup * lead * kTogether;
  Mbarrier taken{};
  pin(sums);
  // The test is at the end: if the loop could be skipped, the assembler would serialize the
  // products.
#pragma unroll 1
  for (int chunk = 0;; resident += kTogether * kWeightsBytes) {
    uint64_t operand = tile_descriptor(stage.address() + warpgroup * kWarpgroupRows * kChunkBytes);
    uint64_t weights =
        tile_descriptor(has_residents ? resident : stage.address() + kTogether * operand_bytes);
    stage.await_filled();
    warpgroup_begin();
#pragma unroll
    for (int at = 0; at < kTogether;
         ++at, operand += operand_bytes / 16, weights += kWeightsBytes / 16) {
#pragma unroll
      for (int byte = 0; byte < kChunkBytes; byte += 32) {
        start_product<T, kColumns>(sums, operand + byte / 16, weights + byte / 16,
                                   adds || chunk > 0 || at + byte > 0);
      }
    }
    warpgroup_commit();
    warpgroup_wait_for_all_but<1>();
    if (chunk > 0 && releases) arrive_in(lane, taken);
    taken = stage.emptied();
    stage.advance();
    chunk += kTogether;
    if (chunk == meeting) warpgroup == 0 ? release_follower() : await_leader();
    if (chunk == product.chunks) break;
  }
  warpgroup_wait_for_all_but<0>();
  pin(sums);
  if (releases) arrive_in(lane, taken);
}

template <class T>
__device__ __forceinline__ void multiply(Sum<T> (&sums)[kMostSums], const Product& product,
                                         Stage& stage, int warpgroup, const Tiling& tiling,
                                         bool adds) {
  switch (product.columns) {
    case 16: return multiply_chunks<T, 16>(sums, product, stage, warpgroup, tiling, adds);
    case 64: return multiply_chunks<T, 64>(sums, product, stage, warpgroup, tiling, adds);
    case 128: return multiply_chunks<T, 128>(sums, product, stage, warpgroup, tiling, adds);
    case 192: return multiply_chunks<T, 192>(sums, product, stage, warpgroup, tiling, adds);
    default: return multiply_chunks<T, 256>(sums, product, stage, warpgroup, tiling, adds);
  }
}

}  // namespace benchrnn::native::fused
