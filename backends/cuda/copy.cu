#include "cuda/copy.hpp"

#include <algorithm>

#include "cuda/error.hpp"
#include "cuda/view.cuh"

namespace benchrnn::cuda {
namespace {

constexpr int kLanes = 32;
constexpr int kRowsPerBlock = 8;
constexpr int kColumnsPerBlock = 256;

__global__ void copy_rows(View to, View from, CopyOptions options) {
  const int64_t line = int64_t{blockIdx.x} * kRowsPerBlock + threadIdx.y;
  if (line >= to.dims[0] * to.dims[1]) return;
  const int64_t step = line / to.dims[1];
  const int64_t row = line % to.dims[1];
  const int64_t length = options.lengths ? options.lengths[row] : to.dims[0];
  const int64_t source_step = options.reverse && step < length ? length - 1 - step : step;
  const bool zero = options.zero_padding && step >= length;
  for (int64_t column = blockIdx.y * kLanes + threadIdx.x; column < to.dims[2];
       column += gridDim.y * kLanes) {
    float value = zero ? 0 : read(from, source_step, row, column);
    if (options.offset != 0) value += options.offset;  // adding 0 would turn -0 into +0
    if (options.add) value += read(to, step, row, column);
    write(to, step, row, column, value);
  }
}

// A block takes a square tile, which it reads by columns and writes by rows.
__global__ void transpose_tiles(View to, View from) {
  __shared__ float tile[kLanes][kLanes + 1];
  const int64_t across = (to.dims[2] - 1) / kLanes + 1;
  const int64_t row = blockIdx.x / across * kLanes, column = blockIdx.x % across * kLanes;
#pragma unroll
  for (int at = 0; at < kLanes / kRowsPerBlock; ++at) {
    const int line = at * kRowsPerBlock + threadIdx.y;
    if (row + threadIdx.x < to.dims[1] && column + line < to.dims[2])
      tile[line][threadIdx.x] = reinterpret_cast<const float*>(
          from.data)[offset_of(from, 0, row + threadIdx.x, column + line)];
  }
  __syncthreads();
#pragma unroll
  for (int at = 0; at < kLanes / kRowsPerBlock; ++at) {
    const int line = at * kRowsPerBlock + threadIdx.y;
    if (row + line < to.dims[1] && column + threadIdx.x < to.dims[2])
      row_of<float>(to, 0, row + line)[column + threadIdx.x] = tile[threadIdx.x][line];
  }
}

// Whether the copy only changes an f32 matrix from columns to rows.
bool only_transposes(const View& to, const View& from, const CopyOptions& options) {
  return from && to.type == BENCHRNN_F32 && from.type == BENCHRNN_F32 && to.dims[0] == 1 &&
         to.strides[2] == 1 && from.strides[1] == 1 && !options.add && options.offset == 0 &&
         options.lengths == nullptr;
}

}  // namespace

void copy(const View& to, const View& from, const CopyOptions& options, cudaStream_t stream) {
  if (only_transposes(to, from, options)) {
    const int64_t tiles = ((to.dims[1] - 1) / kLanes + 1) * ((to.dims[2] - 1) / kLanes + 1);
    transpose_tiles<<<tiles, dim3(kLanes, kRowsPerBlock), 0, stream>>>(to, from);
    return check_launch("transposing a matrix");
  }
  const dim3 blocks((to.dims[0] * to.dims[1] + kRowsPerBlock - 1) / kRowsPerBlock,
                    std::min<int64_t>((to.dims[2] - 1) / kColumnsPerBlock + 1, 65535));
  copy_rows<<<blocks, dim3(kLanes, kRowsPerBlock), 0, stream>>>(to, from, options);
  check_launch("copying a tensor");
}

}  // namespace benchrnn::cuda
