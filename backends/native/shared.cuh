// A block's dynamic shared memory, by 32-bit addresses.
#pragma once

#include <cstdint>

namespace benchrnn::native {

__device__ inline uint32_t shared_address(int offset) {
  extern __shared__ __align__(1024) uint4 shared_memory[];
  return __cvta_generic_to_shared(shared_memory) + offset;
}

template <class T>
__device__ T& shared_at(uint32_t address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

}  // namespace benchrnn::native
