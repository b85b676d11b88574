// A pipeline's stages: buffers in shared memory that are used by turns, each with two barriers.
#pragma once

#include "native/mbarrier.cuh"
#include "native/shared.cuh"
#include "native/track.cuh"

namespace benchrnn::native {

// A warp's place in a round of  Each stage has two barriers: filled, and emptied. The whole
// warp makes it.
class Stage {
 public:
  __device__ Stage(int offset, int count, int bytes, uint32_t barriers)
      : first_(uniform(shared_address(offset))),
        barriers_(uniform(barriers)),
        bytes_(uniform(bytes)),
        count_(uniform(count)) {}

  __device__ uint32_t address() const { return first_ + index_ * bytes_; }
  __device__ Mbarrier filled() const { return {barriers_ + 2 * index_ * Mbarrier::kBytes}; }
  __device__ Mbarrier emptied() const { return {filled().address + Mbarrier::kBytes}; }
  __device__ void await_filled() const { filled().wait(parity_); }
  __device__ void await_emptied() const { emptied().wait(parity_ ^ 1); }

  __device__ void advance() {
    if (++index_ == count_) index_ = 0, parity_ ^= 1;
  }

  __device__ void open_all(int filling_warps, int emptying_warps) {
    index_ = threadIdx.x;
    if (index_ >= count_) return;
    filled().initialize(filling_warps);
    emptied().initialize(emptying_warps);
  }

 private:
  uint32_t first_, barriers_;
  int bytes_, count_;
  int index_ = 0, parity_ = 0;
};

}  // namespace benchrnn::native
