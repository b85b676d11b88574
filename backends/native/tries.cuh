// The limit on every loop that waits for another warp or block, so that a fault cannot hang the
// GPU.
#pragma once

namespace benchrnn::native {

__device__ inline void count_try(int& tries) {
  constexpr int kMostTries = 1 << 24;  // some seconds
  if (++tries == kMostTries) __trap();
}

}  // namespace benchrnn::native
