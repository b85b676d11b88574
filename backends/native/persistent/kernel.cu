#include "native/persistent/kernel.hpp"

#include <algorithm>

#include "native/launch.cuh"
#include "native/persistent/fragment_multiplier.cuh"
#include "native/persistent/updater.cuh"
#include "native/persistent/vector_multiplier.cuh"

namespace benchrnn::native::persistent {
namespace {

template <class Math>
__device__ __forceinline__ void multiply_fragments(const Block& block) {
  static_assert(kMostWarpFragments == 4);
  switch (block.tiling.warp_fragments) {
    case 1: return FragmentMultiplier<Math, 1>(block).run();
    case 2: return FragmentMultiplier<Math, 2>(block).run();
    case 3: return FragmentMultiplier<Math, 3>(block).run();
    default: return FragmentMultiplier<Math, 4>(block).run();
  }
}

template <class Math, template <class, class, class> class Step>
__device__ __forceinline__ void update(const Block& block) {
  with_cell(block.sweep.cell, [&]<class Cell>(Cell) { Updater<Math, Cell, Step>(block).run(); });
}

// With one updating warp, the others get more registers.
template <class Math, bool kIsVector>
constexpr int kUpdatingThreads =
    kIsVector || std::is_same_v<Math, ScalarF32> ? 32 : kMostUpdatingThreads;

// Each kind of warp chooses its own code, so the variants add up instead of multiplying.
template <class Math, bool kIsVector>
__global__ void __launch_bounds__(kMultiplyingThreads + kUpdatingThreads<Math, kIsVector>, 1)
    persistent_kernel(const __grid_constant__ Launch launch) {
  Block block(launch);
  const Tiling& tiling = launch.tiling;
  clear_ring<typename Math::Element>(block);
  block.arrival = cooperative_groups::this_grid().barrier_arrive();
  if (threadIdx.x >= kMultiplyingThreads) {
    tiling.work.pass == BENCHRNN_FORWARD ? update<Math, ForwardStep>(block)
                                         : update<Math, BackwardStep>(block);
  } else if constexpr (kIsVector) {
    VectorMultiplier<typename Math::Element>(block).run();
  } else {
    if (const Lane lane(tiling); lane.depth_warp < tiling.depth_warps) {
      WeightsReader<Math>(block).read(
          0, tiling.register_slices, [&](int index, const Fragment& weights) {
            store_fragment(&shared_at<uint4>(lane.weights), index, weights);
          });
    }
    multiply_fragments<Math>(block);
  }
}

template <class Math>
auto kernel_of(const Tiling& tiling) {
  return tiling.is_vector ? persistent_kernel<Math, true> : persistent_kernel<Math, false>;
}

auto kernel_for(const Tiling& tiling) {
  switch (tiling.work.arithmetic) {
    case Arithmetic::f16: return kernel_of<F16>(tiling);
    case Arithmetic::bf16: return kernel_of<Bf16>(tiling);
    case Arithmetic::tf32: return persistent_kernel<Tf32, false>;
    case Arithmetic::split_tf32: return persistent_kernel<SplitTf32, false>;
    default: return kernel_of<ScalarF32>(tiling);
  }
}

}  // namespace

void run(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* scratch,
         cudaStream_t stream) {
  Launch launch{.tiling = tiling, .scratch = scratch};
  std::ranges::copy(sweeps, launch.sweeps);
  const int updating_threads = round_up(tiling.rows * tiling.block_units, 32);
  launch_kernel("launching the persistent kernel", kernel_for(tiling),
                {.blocks = dim3(tiling.blocks, tiling.groups, sweeps.size()),
                 .threads = kMultiplyingThreads + updating_threads,
                 .shared_bytes = tiling.shared_bytes,
                 .is_cooperative = true},
                stream, launch);
}

}  // namespace benchrnn::native::persistent
