#include "native/persistent/kernel.hpp"

#include <algorithm>

#include "cuda/error.hpp"
#include "native/arithmetic.cuh"
#include "native/persistent/multiplier.cuh"
#include "native/persistent/updater.cuh"

namespace benchrnn::native {
namespace {

template <class Math>
__device__ __forceinline__ void multiply(const Block& block) {
  static_assert(kMostWarpFragments == 4);
  switch (block.tiling.warp_fragments) {
    case 1: return Multiplier<Math, 1>(block).run();
    case 2: return Multiplier<Math, 2>(block).run();
    case 3: return Multiplier<Math, 3>(block).run();
    default: return Multiplier<Math, 4>(block).run();
  }
}

template <class Math, template <class, class, class> class Step>
__device__ __forceinline__ void update(const Block& block) {
  switch (block.sweep.cell) {
    case BENCHRNN_RNN: return Updater<Math, Rnn, Step>(block).run();
    case BENCHRNN_LSTM: return Updater<Math, Lstm, Step>(block).run();
    case BENCHRNN_GRU:
    case BENCHRNN_AUGRU: return Updater<Math, VanillaGru, Step>(block).run();
    default: return Updater<Math, LbrGru, Step>(block).run();
  }
}

// The padding of an operand's rows must not be NaN, and backward starts from sums of zero.
__device__ void clear_stages_and_sums(const Block& block) {
  const Tiling& tiling = block.tiling;
  for (int at = tiling.stages_offset + threadIdx.x * 16; at < tiling.carried_offset;
       at += blockDim.x * 16) {
    shared_at<uint4>(shared_address(at)) = {};
  }
  __syncthreads();
}

// Each kind of warp chooses its own code, so the variants add up instead of multiplying.
template <class Math>
__global__ void __launch_bounds__(kMultiplyingThreads + kMostUpdatingThreads, 1)
    persistent_kernel(const __grid_constant__ Launch launch) {
  Block block(launch);
  clear_stages_and_sums(block);
  if (!block.is_alone()) {
    open_ring<typename Math::Element>(block);
    block.arrival = cooperative_groups::this_grid().barrier_arrive();
  }
  if (threadIdx.x < kMultiplyingThreads) {
    multiply<Math>(block);
  } else if (launch.pass == BENCHRNN_FORWARD) {
    update<Math, ForwardStep>(block);
  } else {
    update<Math, BackwardStep>(block);
  }
}

auto kernel_for(Arithmetic arithmetic) {
  switch (arithmetic) {
    case Arithmetic::f16: return persistent_kernel<F16>;
    case Arithmetic::bf16: return persistent_kernel<Bf16>;
    case Arithmetic::tf32: return persistent_kernel<Tf32>;
    case Arithmetic::split_tf32: return persistent_kernel<SplitTf32>;
    default: return persistent_kernel<ScalarF32>;
  }
}

}  // namespace

void run_persistent(benchrnn_pass pass, std::span<const Sweep> sweeps, const Tiling& tiling,
                    const View& ring, cudaStream_t stream) {
  Launch launch{.tiling = tiling, .pass = pass, .ring = ring.data};
  std::ranges::copy(sweeps, launch.sweeps);
  const auto kernel = kernel_for(tiling.recurrence.arithmetic);
  cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   tiling.shared_bytes),
              "reserving shared memory");
  // A cooperative launch fails unless all its blocks are resident, so no wait can deadlock.
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = tiling.exchange == Exchange::grid;
  const cudaLaunchConfig_t config{
      .gridDim = dim3(tiling.group_blocks, tiling.groups, sweeps.size()),
      .blockDim = dim3(kMultiplyingThreads + tiling.updating_threads),
      .dynamicSmemBytes = static_cast<size_t>(tiling.shared_bytes),
      .stream = stream,
      .attrs = &cooperative,
      .numAttrs = 1};
  cuda::check(cudaLaunchKernelEx(&config, kernel, launch), "launching the persistent kernel");
}

}  // namespace benchrnn::native
