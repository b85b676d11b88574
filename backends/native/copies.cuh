// Hopper's copy engine, and the counters by which blocks tell each other what it may copy.
#pragma once

#include <cstddef>

#include "native/mbarrier.cuh"

namespace benchrnn::native {

// Orders ordinary accesses to global memory with those of the copy engine.
__device__ inline void order_with_copies() {
  asm volatile("fence.proxy.async.global;" : : : "memory");
}

// The count may wrap around.
__device__ inline void await_count(const std::byte* counter, uint32_t wanted) {
  for (int tries = 0;; count_try(tries)) {
    uint32_t count;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
    if (__all_sync(~0U, static_cast<int>(count - wanted) >= 0)) break;
  }
  order_with_copies();
}

// One thread calls this, after a barrier with those that have stored.
__device__ inline void announce(std::byte* counter) {
  order_with_copies();
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(counter) : "memory");
}

// True in one lane. A copy's arguments are the warp's, so the whole warp runs the loops around it.
__device__ inline bool is_elected() {
  uint32_t elected;
  asm volatile(
      "{ .reg .pred elected; elect.sync _|elected, 0xFFFFFFFF; selp.b32 %0, 1, 0, elected; }"
      : "=r"(elected));
  return elected != 0;
}

__device__ inline void copy_bytes(uint32_t to, const std::byte* from, int bytes, Mbarrier barrier) {
  barrier.arrive(bytes);
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
      :
      : "r"(to), "l"(from), "r"(bytes), "r"(barrier.address)
      : "memory");
}

}  // namespace benchrnn::native
