#include "native/fused/kernel.hpp"

#include <cudaTypedefs.h>

#include "native/for_each.cuh"
#include "native/fused/transfers.cuh"
#include "native/fused/updater.cuh"
#include "native/gemm.hpp"

namespace benchrnn::native::fused {
namespace {

constexpr int kThreads = 3 * kWarpgroupThreads;  // the first warpgroup moves data
static_assert(kThreads >= kTableColumns && kChunkBytes == kLineBytes);

__device__ void open_stages(const Launch& launch) {
  const Tiling& tiling = launch.tiling;
  first_stage(tiling).open_all(tiling.has_residents ? 1 : 2,
                               tiling.cluster_blocks * tiling.warpgroups * kWarpgroupThreads / 32);
  if (threadIdx.x == 0) residents_loaded(tiling).initialize(1 + Tile(launch, tiling.second).exists);
  publish_barriers();
}

template <class T>
__global__ void __launch_bounds__(kThreads, 1) fused_kernel(const __grid_constant__ Launch launch) {
  open_stages(launch);
  fill_tables(launch);
  sync_cluster();
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp < kWarpgroupThreads / 32) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
    if (warp == 0) load_operands(launch);
    if (warp == 1) load_weights(launch);
    if (warp == 2) announce_results(launch);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
    if (warp / 4 <= launch.tiling.warpgroups) Updater<T>(launch).run();
  }
}

struct Begin {
  Sweep sweep;
  View states, counters;
  __device__ void operator()(int row, int unit) const {
    const Quantization& quantization = sweep.quantization;
    const float h = read_centered(quantization, sweep.src_iter, row, unit);
    if (unit < sweep.state_channels) write_centered(quantization, states, 0, row, unit, h);
    if (unit == 0 && row < counters.dims[1]) write(counters, 0, row, 0, 0);
  }
};

struct KeepInitialState {
  Sweep sweep;
  __device__ void operator()(int row, int unit) const {
    const int time = sweep.time_of(0);
    if (unit < sweep.state_channels)
      write(sweep.previous_state, time, row, unit, read(sweep.src_iter, 0, row, unit));
    if (unit < sweep.hidden_channels)
      write(sweep.previous_cell, time, row, unit, read(sweep.src_iter_c, 0, row, unit));
  }
};

struct End {
  Sweep sweep;
  View state;
  __device__ void operator()(int row, int unit) const {
    const Quantization& quantization = sweep.quantization;
    write_centered(quantization, sweep.dst_iter, 0, row, unit,
                   read_centered(quantization, state, row, unit));
  }
};

// Lets the copy engine read tiles of `rows` rows by one chunk. What lies outside the sequence reads
// as zeros.
CUtensorMap map_of(const View& sequence, int rows) {
  static const auto encode = [] {
    void* function = nullptr;
    cuda::check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                                 cudaEnableDefault),
                "finding cuTensorMapEncodeTiled");
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
  }();
  const View matrix = as_matrix(sequence);
  const uint32_t bytes = element_bytes(matrix.type);
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;  // which the copy rounds to
  if (bytes < 4) type = bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT8;
  const cuuint64_t dims[]{cuuint64_t(matrix.dims[2]), cuuint64_t(matrix.dims[1])};
  const cuuint64_t pitch =
      matrix.dims[1] == 1 ? (dims[0] * bytes + 15) / 16 * 16 : matrix.strides[1] * bytes;
  const cuuint32_t box[]{kChunkBytes / bytes, cuuint32_t(rows)}, steps[]{1, 1};
  CUtensorMap map;
  if (encode(&map, type, 2, matrix.data, dims, &pitch, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    throw BackendError(BENCHRNN_FAILED, "the copy engine refuses a tensor's layout");
  }
  return map;
}

Launch make_launch(const Sweep& sweep, const Tiling& tiling, std::byte* scratch) {
  const Work& work = tiling.work;
  const auto exchanged = [&](int64_t offset, int slots, int pitch, int channels) {
    return cuda::dense_view(scratch + offset, work.type, slots, work.batch, pitch)
        .channels(0, channels);
  };
  Launch launch{
      .states = exchanged(tiling.states_offset, 2, tiling.state_pitch, work.state_channels),
      .inner = exchanged(tiling.inner_offset, 1, tiling.inner_pitch, work.units),
      .sweep = sweep,
      .tiling = tiling,
      .scratch = scratch,
      .level_size = 1 / sweep.quantization.scale,
      .is_aligned = work.units % kQuadUnits == 0 && work.state_channels % kQuadUnits == 0 &&
                    is_aligned(sweep.output, kQuadUnits)};
  launch.states_map = map_of(launch.states, tiling.first.rows);
  if (tiling.input_chunks > 0) launch.input_map = map_of(sweep.input, tiling.first.rows);
  if (tiling.second.chunks > 0) launch.inner_map = map_of(launch.inner, tiling.second.rows);
  return launch;
}

auto kernel_for(benchrnn_type type) {
  switch (type) {
    case BENCHRNN_F16: return fused_kernel<__half>;
    case BENCHRNN_BF16: return fused_kernel<__nv_bfloat16>;
    case BENCHRNN_F32: return fused_kernel<float>;
    default: return fused_kernel<uint8_t>;
  }
}

}  // namespace

void run(const Sweep& sweep, const Tiling& tiling, std::byte* scratch, cudaStream_t stream) {
  Launch launch = make_launch(sweep, tiling, scratch);
  const View counters = cuda::dense_view(scratch + tiling.counters_offset, BENCHRNN_F32, 1,
                                         tiling.row_tiles, kCounterBytes / 4);
  for_each(sweep.batch, sweep.state_channels, stream, Begin{sweep, launch.states, counters});
  if (sweep.keeps_gates) {
    for_each(sweep.batch, std::max(sweep.state_channels, sweep.hidden_channels), stream,
             KeepInitialState{sweep});
  }
  for (; launch.first_row_tile < tiling.row_tiles;
       launch.first_row_tile += tiling.launch_row_tiles) {
    const int row_tiles =
        std::min(tiling.launch_row_tiles, tiling.row_tiles - launch.first_row_tile);
    launch_kernel("launching the fused kernel", kernel_for(tiling.work.type),
                  {.blocks = dim3(row_tiles, tiling.first.tiles),
                   .threads = kThreads,
                   .shared_bytes = tiling.shared_bytes,
                   .cluster_blocks = tiling.cluster_blocks == 1 ? 0 : tiling.cluster_blocks,
                   .is_cooperative = true},
                  stream, launch);
  }
  if (sweep.dst_iter) {
    for_each(sweep.batch, sweep.output_channels, stream,
             End{sweep, launch.states.slice(0, sweep.steps % 2, 1)});
  }
}

}  // namespace benchrnn::native::fused
