#include "native/reductions.hpp"

#include "native/launch.cuh"

namespace benchrnn::native {
namespace {

constexpr int kLanes = 32;
constexpr int kWarps = 16;

// A block sums every gridDim.y-th group of rows, for 32 columns. With one group, that is the
// result.
template <class T>
__global__ void __launch_bounds__(kLanes* kWarps)
    sum_row_groups(View sums, View terms, View factors, bool add) {
  __shared__ float partial[kWarps][kLanes];
  const int64_t column = int64_t{blockIdx.x} * kLanes + threadIdx.x;
  const bool inside = column < terms.dims[2];
  float sum = 0;
  if (inside) {
#pragma unroll 8
    for (int64_t row = blockIdx.y * kWarps + threadIdx.y; row < terms.dims[1];
         row += gridDim.y * kWarps) {
      const float factor =
          factors ? static_cast<float>(cuda::row_of<T>(factors, 0, row)[column]) : 1;
      sum += factor * static_cast<float>(cuda::row_of<T>(terms, 0, row)[column]);
    }
  }
  partial[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (!inside || threadIdx.y != 0) return;
  for (int warp = 1; warp < kWarps; ++warp) sum += partial[warp][threadIdx.x];
  const int64_t row = blockIdx.y + column / sums.dims[2];
  const int64_t channel = column % sums.dims[2];
  cuda::write(sums, 0, row, channel, add ? sum + cuda::read(sums, 0, row, channel) : sum);
}

void launch_sum(const View& sums, const View& terms, const View& factors, int64_t groups, bool add,
                cudaStream_t stream) {
  const dim3 blocks((terms.dims[2] - 1) / kLanes + 1, groups);
  with_type(terms.type, [&]<class T>(T) {
    sum_row_groups<T><<<blocks, dim3(kLanes, kWarps), 0, stream>>>(sums, terms, factors, add);
  });
  cuda::check_launch("summing rows");
}

__global__ void sum_each_row(View sums, View terms) {
  const int64_t line = int64_t{blockIdx.x} * kWarps + threadIdx.y;
  if (line >= terms.dims[0] * terms.dims[1]) return;
  const int64_t time = line / terms.dims[1];
  const int64_t row = line % terms.dims[1];
  float sum = 0;
  for (int64_t column = threadIdx.x; column < terms.dims[2]; column += kLanes) {
    sum += cuda::row_of<float>(terms, time, row)[column];
  }
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(~0U, sum, distance);
  }
  if (threadIdx.x == 0) cuda::write(sums, time, row, 0, sum);
}

}  // namespace

int64_t partial_sum_rows(int64_t rows, int64_t columns) {
  constexpr int64_t kEnoughColumns = 64 * 1024;  // to fill a large GPU
  constexpr int64_t kFewestRows = 16 * kWarps;
  return std::max<int64_t>(1, std::min(rows / kFewestRows, kEnoughColumns / columns));
}

void sum_rows(const View& sums, const View& terms, const View& factors, const View& partial_sums,
              Update update, cudaStream_t stream) {
  const int64_t groups = partial_sums.dims[1];
  const bool add = update == Update::add;
  if (groups == 1) return launch_sum(sums, as_matrix(terms), as_matrix(factors), 1, add, stream);
  const View partial = partial_sums.channels(0, terms.dims[2]);
  launch_sum(partial, as_matrix(terms), as_matrix(factors), groups, false, stream);
  launch_sum(sums, partial, {}, 1, add, stream);
}

void sum_channels(const View& sums, const View& terms, cudaStream_t stream) {
  const int64_t blocks = (terms.dims[0] * terms.dims[1] - 1) / kWarps + 1;
  sum_each_row<<<blocks, dim3(kLanes, kWarps), 0, stream>>>(sums, terms);
  cuda::check_launch("summing channels");
}

}  // namespace benchrnn::native
