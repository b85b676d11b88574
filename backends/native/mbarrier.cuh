// Hopper's barriers in shared memory, which count both arrivals and the bytes of transfers.
// Shared memory goes by 32-bit addresses.
#pragma once

#include <cstdint>

#include "native/tries.cuh"

namespace benchrnn::native {

struct Mbarrier {
  static constexpr int kBytes = 8;

  __device__ void initialize(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                 :
                 : "r"(address), "r"(arrivals)
                 : "memory");
  }

  // The phase then also waits for transfers of that many bytes.
  __device__ void arrive(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(address), "r"(bytes)
                 : "memory");
  }

  __device__ void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(address) : "memory");
  }

  // Waits until the phase of that parity has ended.
  __device__ void wait(int parity) const {
    for (int tries = 0; !has_ended(parity);) count_try(tries);
  }

  __device__ bool has_ended(int parity) const {
    uint32_t ended;
    asm volatile(
        "{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2; "
        "selp.b32 %0, 1, 0, ended; }"
        : "=r"(ended)
        : "r"(address), "r"(parity)
        : "memory");
    return ended != 0;
  }

  uint32_t address;
};

// Call it between initializing barriers and the synchronization before their first use.
__device__ inline void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" : : : "memory");
}

}  // namespace benchrnn::native
