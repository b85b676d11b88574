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

}  // namespace

void copy(const View& to, const View& from, const CopyOptions& options, cudaStream_t stream) {
  const dim3 blocks((to.dims[0] * to.dims[1] + kRowsPerBlock - 1) / kRowsPerBlock,
                    std::min<int64_t>((to.dims[2] - 1) / kColumnsPerBlock + 1, 65535));
  copy_rows<<<blocks, dim3(kLanes, kRowsPerBlock), 0, stream>>>(to, from, options);
  check_launch("copying a tensor");
}

}  // namespace benchrnn::cuda
