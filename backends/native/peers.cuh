// The other blocks of a cluster, and their shared memory.
#pragma once

#include "native/mbarrier.cuh"

namespace benchrnn::native {

// The same place in another block's shared memory.
__device__ inline uint32_t in_block(uint32_t address, int block) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  return address;
}

// Stores to that block's shared memory, and counts the bytes on its barrier.
__device__ inline void send(int block, uint32_t address, Mbarrier barrier, uint4 piece) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, %5}, "
      "[%1];"
      :
      : "r"(in_block(address, block)), "r"(in_block(barrier.address, block)), "r"(piece.x),
        "r"(piece.y), "r"(piece.z), "r"(piece.w)
      : "memory");
}

__device__ inline void send(int block, uint32_t address, Mbarrier barrier, float2 pair) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0], {%2, %3}, [%1];"
      :
      : "r"(in_block(address, block)), "r"(in_block(barrier.address, block)), "f"(pair.x),
        "f"(pair.y)
      : "memory");
}

__device__ inline void arrive_in(int block, Mbarrier barrier) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];"
               :
               : "r"(in_block(barrier.address, block))
               : "memory");
}

__device__ inline void sync_cluster() {
  __syncwarp();
  asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" : : : "memory");
}

}  // namespace benchrnn::native
