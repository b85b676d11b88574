#include "native/wide/kernel.hpp"

#include <algorithm>

#include "native/launch.cuh"
#include "native/wide/multiplier.cuh"
#include "native/wide/transfers.cuh"
#include "native/wide/updater.cuh"

namespace benchrnn::native::wide {
namespace {

constexpr int kMovingThreads = 128;
constexpr int kThreads = kMultiplyingThreads + kMostUpdatingThreads + kMovingThreads;
static_assert(kChunkBytes == kLineBytes);

template <class Math>
__device__ __forceinline__ void multiply_with(const Block& block, int panels) {
  const int rows = block.tiling.tile_rows;
  if (rows == 64) return Multiplier<Math, 64, 1>(block).run();
  if (rows == 32)
    return panels == 1 ? Multiplier<Math, 32, 1>(block).run()
                       : Multiplier<Math, 32, 2>(block).run();
  panels == 1 ? Multiplier<Math, 16, 1>(block).run() : Multiplier<Math, 16, 2>(block).run();
}

template <class T>
__device__ __forceinline__ void multiply(const Block& block, int panels) {
  if constexpr (!std::is_same_v<T, float>) {
    multiply_with<std::conditional_t<std::is_same_v<T, __half>, F16, Bf16>>(block, panels);
  } else if (block.tiling.work.arithmetic == Arithmetic::tf32) {
    multiply_with<Tf32>(block, panels);
  } else {
    multiply_with<SplitTf32>(block, panels);
  }
}

template <class T, template <class, class, class> class Step>
__device__ __forceinline__ void update(const Block& block) {
  with_cell(block.sweep.cell, [&]<class Cell>(Cell) { Updater<Cell, T, Step>(block).run(); });
}

__device__ void open_barriers(const Block& block) {
  const Tiling& tiling = block.tiling;
  const int multiplying_warps = 4 * min(tiling.panels, 2);
  block.operand_stage().open_all(1, multiplying_warps);
  block.weights_stage().open_all(1, multiplying_warps);
  block.sums_stage().open_all(1, tiling.blocks * kMostUpdatingThreads / 32);
  if (threadIdx.x < tiling.tiles) block.published(threadIdx.x).initialize(kMostUpdatingThreads);
  if (threadIdx.x == 0) block.residents_loaded().initialize(1);
  publish_barriers();
}

// Each kind of warp chooses its own code, so the variants add up instead of multiplying.
template <class T>
__global__ void __launch_bounds__(kThreads, 1) wide_kernel(const __grid_constant__ Launch launch) {
  const Block block(launch);
  open_barriers(block);
  sync_cluster();
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp < kMultiplyingWarps) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 128;");
    const int panels = (launch.tiling.panels + 1 - warp / 4) / 2;
    if (panels > 0) multiply<T>(block, panels);
    sync_cluster();
  } else if (warp < (kThreads - kMovingThreads) / 32) {
    launch.tiling.work.pass == BENCHRNN_FORWARD ? update<T, ForwardStep>(block)
                                                : update<T, BackwardStep>(block);
    sync_cluster();
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 32;");
    if (warp % 4 < kAnnouncingWarps) announce_operands(block, warp % 4);
    if (warp % 4 == 2) load_operands(block);
    if (warp % 4 == 3) load_weights(block);
    sync_cluster();
  }
}

}  // namespace

// The padding of an operand must not be NaN.
void clear_exchange(const Tiling& tiling, std::byte* scratch, cudaStream_t stream) {
  cuda::check(cudaMemsetAsync(scratch + tiling.operands_offset, 0,
                              tiling.scratch_bytes - tiling.operands_offset, stream),
              "clearing the exchanged operands");
}

void run(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* scratch,
         cudaStream_t stream) {
  Launch launch{.tiling = tiling, .scratch = scratch};
  std::ranges::copy(sweeps, launch.sweeps);
  auto kernel = wide_kernel<float>;
  if (tiling.work.arithmetic == Arithmetic::f16) kernel = wide_kernel<__half>;
  if (tiling.work.arithmetic == Arithmetic::bf16) kernel = wide_kernel<__nv_bfloat16>;
  launch_kernel("launching the wide kernel", kernel,
                {.blocks = dim3(tiling.clusters * tiling.blocks, tiling.groups, sweeps.size()),
                 .threads = kThreads,
                 .shared_bytes = tiling.shared_bytes,
                 .cluster_blocks = tiling.blocks,
                 .is_cooperative = true},
                stream, launch);
}

}  // namespace benchrnn::native::wide
