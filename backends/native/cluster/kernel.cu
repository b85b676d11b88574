#include "native/cluster/kernel.hpp"

#include <algorithm>

#include "native/cluster/multiplier.cuh"
#include "native/cluster/updater.cuh"
#include "native/launch.cuh"

namespace benchrnn::native::cluster {
namespace {

constexpr int kThreads = kMultiplyingThreads + kMostUpdatingThreads;

template <class Math, int kFragments, int kSlices = 1>
__device__ __forceinline__ void multiply_fragments(const Block& block) {
  constexpr bool kIsSplit = std::is_same_v<Math, SplitTf32>;
  constexpr int kResident = resident_slices(kSlices, kFragments, kIsSplit);
  if constexpr (resident_slices(kResident + 1, kFragments, kIsSplit) > kResident) {
    if (block.tiling.warp_slices > kResident)
      return multiply_fragments<Math, kFragments, kResident + 1>(block);
  }
  Multiplier<Math, kFragments, kResident>(block).run();
}

template <class Math>
__device__ __forceinline__ void multiply_with(const Block& block) {
  static_assert(kMostWarpFragments == 4);
  switch (block.tiling.warp_fragments) {
    case 1: return multiply_fragments<Math, 1>(block);
    case 2: return multiply_fragments<Math, 2>(block);
    case 3: return multiply_fragments<Math, 3>(block);
    default: return multiply_fragments<Math, 4>(block);
  }
}

template <class T>
__device__ __forceinline__ void multiply(const Block& block) {
  if constexpr (!std::is_same_v<T, float>) {
    multiply_with<std::conditional_t<std::is_same_v<T, __half>, F16, Bf16>>(block);
  } else if (block.tiling.work.arithmetic == Arithmetic::tf32) {
    multiply_with<Tf32>(block);
  } else if (block.tiling.work.arithmetic == Arithmetic::split_tf32) {
    multiply_with<SplitTf32>(block);
  } else {
    multiply_with<ScalarF32>(block);
  }
}

template <class T, int kWidth, template <class, class, class> class Step>
__device__ __forceinline__ void update_cell(const Block& block) {
  with_cell(block.sweep.cell,
            [&]<class Cell>(Cell) { Updater<Cell, T, kWidth, Step>(block).run(); });
}

template <class T, int kWidth>
__device__ __forceinline__ void update(const Block& block) {
  const Work& work = block.tiling.work;
  if (work.pass == BENCHRNN_BACKWARD) return update_cell<T, kWidth, BackwardStep>(block);
  if (work.input_channels != 0) return Updater<Lstm, T, kWidth, ForwardStep, true>(block).run();
  update_cell<T, kWidth, ForwardStep>(block);
}

// The padding of an operand's rows must not be NaN.
__device__ void open_regions(const Tiling& tiling) {
  for (int at = threadIdx.x * 16; at < tiling.tiles * tiling.region_bytes; at += blockDim.x * 16) {
    if (at % tiling.region_bytes >= kBarrierBytes) shared_at<uint4>(shared_address(at)) = {};
  }
  if (threadIdx.x < 2 * tiling.tiles) {
    const uint32_t region = shared_address(threadIdx.x / 2 * tiling.region_bytes);
    operand_barrier(region, threadIdx.x).initialize((tiling.updating_threads + 31) / 32 * 32);
    sums_barrier(region, threadIdx.x).initialize(32 * tiling.multiplying_warps());
  }
  publish_barriers();
}

// Each kind of warp chooses its own code, so the variants add up instead of multiplying.
template <class T>
__global__ void __launch_bounds__(kThreads, 1)
    cluster_kernel(const __grid_constant__ Launch launch) {
  const Block block(launch);
  const Tiling& tiling = launch.tiling;
  open_regions(tiling);
  sync_cluster();
  cudaGridDependencySynchronize();
  const int first_thread = __shfl_sync(~0U, threadIdx.x, 0);
  if (first_thread < kMultiplyingThreads) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 168;");
    if (first_thread < 32 * tiling.multiplying_warps()) multiply<T>(block);
    sync_cluster();
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 88;");
    if (first_thread - kMultiplyingThreads < tiling.updating_threads)
      tiling.thread_units == 1 ? update<T, 1>(block) : update<T, kWideUnits>(block);
    sync_cluster();
  }
}

auto prepared_kernel(Arithmetic arithmetic) {
  auto kernel = cluster_kernel<float>;
  if (arithmetic == Arithmetic::f16) kernel = cluster_kernel<__half>;
  if (arithmetic == Arithmetic::bf16) kernel = cluster_kernel<__nv_bfloat16>;
  cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
              "allowing large clusters");
  return kernel;
}

}  // namespace

// A block takes all of a multiprocessor's registers, so its shared memory does not change the
// count.
ClusterCounts count_clusters() {
  const auto kernel = prepared_kernel(Arithmetic::f16);
  ClusterCounts counts{};
  for (int size = 1; size <= kMostClusterBlocks; ++size) {
    cudaLaunchAttribute attribute = cluster_of(size);
    const cudaLaunchConfig_t config{
        .gridDim = dim3(size), .blockDim = kThreads, .attrs = &attribute, .numAttrs = 1};
    // A part of a GPU may refuse the larger sizes.
    if (cudaOccupancyMaxActiveClusters(&counts[size], kernel, &config) != cudaSuccess)
      cudaGetLastError();
  }
  return counts;
}

void run(std::span<const Sweep> sweeps, const Tiling& tiling, const std::byte* packed,
         cudaStream_t stream) {
  constexpr int64_t kCachedBytes = 16 << 20;
  const Work& work = tiling.work;
  const Sweep& sweep = sweeps[0];
  // In inference, the gates' buffer holds only this sweep's steps.
  const bool reads_one_sweep = work.input_channels == 0 && !sweep.keeps_gates;
  const View& read = work.input_channels != 0 ? sweep.input : sweep.gates;
  const int64_t bytes = (reads_one_sweep ? sweep.steps : read.dims[0]) * work.batch * read.dims[2] *
                        operand_bytes(work.arithmetic);
  Launch launch{
      .tiling = tiling, .packed_weights = packed, .prefetches = bytes * work.sweeps > kCachedBytes};
  std::ranges::copy(sweeps, launch.sweeps);
  launch_kernel("launching the cluster kernel", prepared_kernel(work.arithmetic),
                {.blocks = dim3(tiling.blocks, tiling.clusters, sweeps.size()),
                 .threads = kThreads,
                 .shared_bytes = tiling.shared_bytes,
                 .cluster_blocks = tiling.blocks,
                 .starts_early = true},
                stream, launch);
}

}  // namespace benchrnn::native::cluster
