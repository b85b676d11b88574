#include "native/reductions.hpp"

#include <algorithm>

#include "native/launch.cuh"
#include "native/track.cuh"

namespace benchrnn::native {
namespace {

constexpr int kLanes = 32;
constexpr int kWarps = 16;
constexpr int kWideColumns = 4;

// A block sums every gridDim.y-th group of rows, for 32 packs of columns. With one group, that is
// the result.
template <class T, int kWidth>
__global__ void __launch_bounds__(kLanes* kWarps)
    sum_row_groups(View sums, View terms, View factors, bool add) {
  __shared__ float partial[kWarps][kLanes * kWidth];
  const int first = blockIdx.x * kLanes * kWidth, own = threadIdx.x * kWidth;
  float totals[kWidth] = {};
  if (first + own < terms.dims[2]) {
#pragma unroll 8
    for (int row = blockIdx.y * kWarps + threadIdx.y; row < terms.dims[1];
         row += gridDim.y * kWarps) {
      const auto values = pack_at<T, kWidth>(terms, {0, row}, first + own);
      const float factor =
          kWidth == 1 && factors ? float{element<T>(factors, {0, row}, first + own)} : 1;
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) totals[lane] += factor * values[lane];
    }
  }
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) partial[threadIdx.y][own + lane] = totals[lane];
  __syncthreads();
  const int thread = threadIdx.y * kLanes + threadIdx.x, column = first + thread;
  if (thread >= kLanes * kWidth || column >= terms.dims[2]) return;
  float sum = 0;
  for (int warp = 0; warp < kWarps; ++warp) sum += partial[warp][thread];
  const int row = blockIdx.y + column / static_cast<int>(sums.dims[2]);
  const int channel = column % static_cast<int>(sums.dims[2]);
  cuda::write(sums, 0, row, channel, add ? sum + cuda::read(sums, 0, row, channel) : sum);
}

// The rows of the gates are padded to whole packs.
void launch_sum(const View& sums, const View& terms, const View& factors, int64_t groups, bool add,
                cudaStream_t stream) {
  with_type(terms.type, [&]<class T>(T) {
    const bool is_wide = !factors && groups > 1;
    const auto kernel = is_wide ? sum_row_groups<T, kWideColumns> : sum_row_groups<T, 1>;
    const dim3 blocks((terms.dims[2] - 1) / (kLanes * (is_wide ? kWideColumns : 1)) + 1, groups);
    kernel<<<blocks, dim3(kLanes, kWarps), 0, stream>>>(sums, terms, factors, add);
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
  constexpr int64_t kFewestRows = 8 * kWarps;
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
