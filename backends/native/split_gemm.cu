// The left matrix goes straight to the registers of the warps that multiply, and the right one
// through shared memory. The order of a sum's terms is free: within a tile of depth, the product
// takes term 16 j + 4 q + e as term q of piece 4 j + e, so that a lane reads whole vectors.
#include "native/split_gemm.hpp"

#include <algorithm>

#include "native/launch.cuh"
#include "native/mbarrier.cuh"
#include "native/shared.cuh"
#include "native/warpgroup.cuh"

namespace benchrnn::native {
namespace {

constexpr int kGroupThreads = 128;  // two warpgroups multiply, and two load
constexpr int kThreads = 4 * kGroupThreads;
constexpr int kTileRows = 128;
constexpr int kTileDepth = kLineBytes / sizeof(float);
constexpr int kStages = 4;

// The rows of the left matrix, or the columns of the right.
struct Lines {
  const uint32_t* data;
  int64_t count, stride, depth_stride;
};

struct Product {
  Lines left, right;
  int64_t depth;
  int64_t part_depth;  // blockIdx.y takes one part of the depth, into its own result
  float* result;
  int64_t row_stride, column_stride, part_stride;
  bool add;
};

// A thread's corner of a matrix, which moves along the depth. One of the two strides is 1.
class Cursor {
 public:
  __device__ Cursor(const Lines& lines, int64_t line, int64_t first_term, int term, int terms)
      : first_(lines.data + line * lines.stride + (first_term + term) * lines.depth_stride),
        pitch_(lines.depth_stride == 1 ? lines.stride : lines.depth_stride),
        lines_(max(int64_t{0}, min(lines.count - line, int64_t{kTileRows}))),
        terms_(terms - term),
        along_depth_(lines.depth_stride == 1),
        is_aligned_(pitch_ % 4 == 0 && reinterpret_cast<uint64_t>(lines.data) % 16 == 0) {}

  // Fills `values` with kCount runs of kLength adjacent elements. `corner_of` gives a run's line
  // and term, and the last run's are the greatest. What lies outside the matrix reads as zeros.
  template <bool kAlongDepth, int kCount, int kLength>
  __device__ __forceinline__ void read(uint32_t* values, const auto& corner_of) const {
    // The compiler would otherwise keep every run's offset in registers.
    const auto each_run = [&](const auto& action) {
      const uint32_t* from = first_;
#pragma unroll
      for (int run = 0; run < kCount; ++run) {
        const int2 corner = corner_of(run), next = corner_of(run + 1);
        const int lines = next.x - corner.x, terms = next.y - corner.y;
        action(values + run * kLength, from, corner);
        from += kAlongDepth ? lines * pitch_ + terms : terms * pitch_ + lines;
        asm volatile("" : "+l"(from));
      }
    };
    const auto is_inside = [&](int2 corner, int word) {
      return corner.x + (kAlongDepth ? 0 : word) < lines_ &&
             corner.y + (kAlongDepth ? word : 0) < terms_;
    };
    if (is_aligned_ && is_inside(corner_of(kCount - 1), kLength - 1)) {
      return each_run([](uint32_t* to, const uint32_t* from, int2) {
        const auto whole =
            __ldg(reinterpret_cast<const std::conditional_t<kLength == 4, uint4, uint2>*>(from));
        memcpy(to, &whole, sizeof whole);
      });
    }
    each_run([&](uint32_t* to, const uint32_t* from, int2 corner) {
#pragma unroll
      for (int word = 0; word < kLength; ++word)
        to[word] = is_inside(corner, word) ? __ldg(from + word) : 0;
    });
  }

  __device__ void advance(int terms) {
    first_ += along_depth_ ? terms : terms * pitch_;
    terms_ -= terms;
  }

 private:
  const uint32_t* first_;
  int64_t pitch_;
  int lines_, terms_;
  bool along_depth_, is_aligned_;
};

// A stage is a tile of rounded values, and after it that of their remainders.
template <int kColumns>
struct Stage {
  static constexpr int kTileBytes = kColumns * kLineBytes;
  static constexpr int kSharedBytes = kStages * 2 * (kTileBytes + Mbarrier::kBytes);

  __device__ uint32_t tiles() const { return shared_address(tile % kStages * 2 * kTileBytes); }
  __device__ Mbarrier filled() const {
    return {shared_address(2 * (kStages * kTileBytes + tile % kStages * Mbarrier::kBytes))};
  }
  __device__ Mbarrier emptied() const { return {filled().address + Mbarrier::kBytes}; }
  __device__ int parity() const { return tile / kStages % 2; }

  template <class Words>
  __device__ static void store(uint32_t address, Words values) {
    Words remainders;
    split(values, remainders);
    shared_at<Words>(address) = values;
    shared_at<Words>(address + kTileBytes) = remainders;
  }

  unsigned tile;  // of depth
};

// A block's share of the product.
struct Share {
  int64_t first_row, first_column, first_term;
  int terms;
};

// The two warpgroups take tiles by turns. One waits in registers until its stage is free.
// Neighbouring lanes read neighbouring addresses, and store to different banks.
template <int kColumns, bool kAlongDepth>
__device__ __forceinline__ void load_tiles(const Product& product, const Share& share) {
  constexpr int kRuns = kAlongDepth ? kColumns / 16 : 8;
  const int thread = threadIdx.x % kGroupThreads;
  const int line = kAlongDepth ? thread / 8 : thread / 4 * 4;
  const int term = kAlongDepth ? thread % 8 * 4 : thread % 4;
  Stage<kColumns> stage{threadIdx.x / kGroupThreads - 2};
  Cursor cursor(product.right, share.first_column + line, share.first_term,
                stage.tile * kTileDepth + term, share.terms);
#pragma unroll 1
  for (; stage.tile * kTileDepth < share.terms; stage.tile += 2, cursor.advance(2 * kTileDepth)) {
    uint32_t values[4 * kRuns];
    if (line < kColumns) {
      cursor.read<kAlongDepth, kRuns, 4>(
          values, [](int run) { return kAlongDepth ? int2{16 * run, 0} : int2{0, 4 * run}; });
    }
    stage.emptied().wait(stage.parity() ^ 1);
    // The tiles are aligned, so xor moves to another piece of a line.
    const uint32_t corner = stage.tiles() + (kAlongDepth ? swizzled(line, term / 16 * 4) + term % 16
                                                         : swizzled(line, term));
    if constexpr (kAlongDepth) {
#pragma unroll
      for (int at = 0; at < 4 * kRuns; ++at)
        stage.store((corner ^ at % 4 * 16) + at / 4 * 16 * kLineBytes, values[at]);
    } else if (line < kColumns) {
#pragma unroll
      for (int at = 0; at < 8; ++at) {
        const uint32_t* first = values + at / 4 * 16 + at % 4;
        stage.store((corner ^ at * 16) + at % 4 * kLineBytes,
                    uint4{first[0], first[4], first[8], first[12]});
      }
    }
    publish_tiles();
    stage.filled().arrive();
  }
}

// Lane 4 g + q has rows 2 g and the next of its warp's.
__device__ int own_row() { return threadIdx.x / 4 * 2; }

template <bool kAlongDepth>
__device__ __forceinline__ void read_left(const Cursor& cursor, uint4 (&slices)[kLineSlices]) {
  uint32_t values[16];
  if constexpr (kAlongDepth) {
    cursor.read<true, 4, 4>(values, [](int run) { return int2{run / 2, run % 2 * 16}; });
  } else {
    cursor.read<false, 8, 2>(values, [](int run) { return int2{0, run / 4 * 16 + run % 4}; });
  }
  const auto at = [&](int row, int piece) {
    return values[kAlongDepth ? 8 * row + piece : 2 * piece + row];
  };
#pragma unroll
  for (int slice = 0; slice < kLineSlices; ++slice)
    slices[slice] = {at(0, 2 * slice), at(1, 2 * slice), at(0, 2 * slice + 1),
                     at(1, 2 * slice + 1)};
}

template <int kCount>
__device__ void write_sums(const Product& product, const Share& share, float (&sums)[kCount]) {
  const int64_t row = share.first_row + own_row();
  const int64_t column = share.first_column + threadIdx.x % 4 * 2;
  const int rows_left = min(product.left.count - row, int64_t{kTileRows});
  const int columns_left = min(product.right.count - column, int64_t{2 * kCount});
  float* own = product.result + blockIdx.y * product.part_stride + row * product.row_stride +
               column * product.column_stride;
  const bool in_pairs = rows_left >= 2 && product.row_stride == 1 &&
                        product.column_stride % 2 == 0 && reinterpret_cast<uint64_t>(own) % 8 == 0;
  const auto each_column = [&](const auto& action) {
#pragma unroll
    for (int index = 0; index < kCount / 2; ++index) {
      const int across = index / 2 * 8 + index % 2, at = index / 2 * 4 + index % 2;
      if (across < columns_left && rows_left > 0)
        action(sums[at], sums[at + 2], own + across * product.column_stride);
    }
  };
  if (product.add) {
    each_column([&](float& first, float& second, const float* held) {
      first += held[0];
      if (rows_left > 1) second += held[product.row_stride];
    });
  }
  if (in_pairs)
    return each_column([](float first, float second, float* place) {
      *reinterpret_cast<float2*>(place) = {first, second};
    });
  each_column([&](float first, float second, float* place) {
    place[0] = first;
    if (rows_left > 1) place[product.row_stride] = second;
  });
}

// The two warpgroups take the tensor cores by turns, so that one adds while the other multiplies.
__device__ void await_turn(int warpgroup) {
  asm volatile("bar.sync %0, 256;" : : "r"(1 + warpgroup) : "memory");
}
__device__ void give_turn(int warpgroup) {
  asm volatile("bar.arrive %0, 256;" : : "r"(1 + warpgroup) : "memory");
}

template <int kColumns, bool kAlongDepth>
__device__ __forceinline__ void multiply_tiles(const Product& product, const Share& share) {
  const int warpgroup = __shfl_sync(~0U, threadIdx.x / kGroupThreads, 0);
  Cursor cursor(product.left, share.first_row + own_row(), share.first_term, threadIdx.x % 4 * 4,
                share.terms);
  float sums[kColumns / 2] = {};
  uint4 left[kLineSlices];
  read_left<kAlongDepth>(cursor, left);
  if (warpgroup == 1) give_turn(0);
  Stage<kColumns> stage{0};
#pragma unroll 1
  do {
    SplitProduct<kColumns> part(left);
    cursor.advance(kTileDepth);
    read_left<kAlongDepth>(cursor, left);
    stage.filled().wait(stage.parity());
    __syncwarp();
    await_turn(warpgroup);
    part.start(stage.tiles());
    give_turn(1 - warpgroup);
    part.add_to(sums);
    if (threadIdx.x % 32 == 0) stage.emptied().arrive();
  } while (++stage.tile * kTileDepth < share.terms);
  __syncwarp();
  if (warpgroup == 0) await_turn(0);
  write_sums(product, share, sums);
}

template <int kColumns>
__global__ void __launch_bounds__(kThreads, 1)
    split_product(const __grid_constant__ Product product) {
  const unsigned row_tiles = (product.left.count - 1) / kTileRows + 1;
  const int64_t first_term = blockIdx.y * product.part_depth;
  const Share share{int64_t{blockIdx.x % row_tiles} * kTileRows,
                    int64_t{blockIdx.x / row_tiles} * kColumns, first_term,
                    static_cast<int>(min(product.part_depth, product.depth - first_term))};
  if (threadIdx.x < kStages) {
    Stage<kColumns>{threadIdx.x}.filled().initialize(kGroupThreads);
    Stage<kColumns>{threadIdx.x}.emptied().initialize(2 * kGroupThreads / 32);
  }
  __syncthreads();
  if (threadIdx.x < 2 * kGroupThreads) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 200;");
    product.left.depth_stride == 1 ? multiply_tiles<kColumns, true>(product, share)
                                   : multiply_tiles<kColumns, false>(product, share);
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
    product.right.depth_stride == 1 ? load_tiles<kColumns, true>(product, share)
                                    : load_tiles<kColumns, false>(product, share);
  }
}

// The parts are dense, and stored by columns.
__global__ void add_parts(Product whole, const float* parts, int count) {
  const unsigned rows = whole.left.count, size = rows * whole.right.count;
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  if (index >= size) return;
  float& place = whole.result[index % rows * whole.row_stride + index / rows * whole.column_stride];
  const float held = whole.add ? place : 0;
  float sum = 0;
#pragma unroll 4
  for (int part = 0; part < count; ++part) sum += parts[part * size + index];
  place = held + sum;
}

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value - 1) / divisor + 1; }

// Dividing the depth fills the GPU, for the price of a second kernel. The unit of time is a tile of
// depth.
int64_t choose_parts(int64_t blocks, int64_t depth_tiles, int64_t most, int64_t multiprocessors) {
  constexpr int64_t kBlockOverhead = 3, kSecondKernel = 3;
  const auto time = [&](int64_t parts) {
    return divide_up(blocks * parts, multiprocessors) *
               (divide_up(depth_tiles, parts) + kBlockOverhead) +
           (parts > 1 ? kSecondKernel : 0);
  };
  int64_t best = 1;
  for (int64_t parts = 2; parts <= std::min({most, depth_tiles, multiprocessors}); ++parts) {
    if (time(parts) < time(best)) best = parts;
  }
  return best;
}

template <int kColumns>
void launch(const Product& whole, const View& workspace, int multiprocessors, cudaStream_t stream) {
  const int64_t rows = whole.left.count, size = rows * whole.right.count;
  const int64_t blocks = divide_up(rows, kTileRows) * divide_up(whole.right.count, kColumns);
  const int64_t depth_tiles = divide_up(whole.depth, kTileDepth);
  const int64_t most_parts = workspace.dims[2] / sizeof(float) / size;
  Product product = whole;
  product.part_depth =
      divide_up(depth_tiles, choose_parts(blocks, depth_tiles, most_parts, multiprocessors)) *
      kTileDepth;
  const int64_t parts = divide_up(whole.depth, product.part_depth);
  if (parts > 1) {
    product = {whole.left,
               whole.right,
               whole.depth,
               product.part_depth,
               reinterpret_cast<float*>(workspace.data),
               1,
               rows,
               size,
               false};
  }
  launch_kernel("launching a split product", split_product<kColumns>,
                {dim3(blocks, parts), kThreads, Stage<kColumns>::kSharedBytes}, stream, product);
  if (parts > 1)
    add_parts<<<divide_up(size, kThreads), kThreads, 0, stream>>>(whole, product.result, parts);
  cuda::check_launch("adding a split product's parts");
}

}  // namespace

void multiply_split(const View& result, const View& left, const View& right, bool add,
                    const View& workspace, int multiprocessors, cudaStream_t stream) {
  const auto rows_of = [](const View& matrix) {
    // The stride of an axis of one element says nothing.
    return Lines{reinterpret_cast<const uint32_t*>(matrix.data), matrix.dims[1], matrix.strides[1],
                 matrix.dims[2] == 1 ? 1 : matrix.strides[2]};
  };
  const Product product{.left = rows_of(left),
                        .right = rows_of(right.transposed()),
                        .depth = left.dims[2],
                        .result = reinterpret_cast<float*>(result.data),
                        .row_stride = result.strides[1],
                        .column_stride = result.strides[2],
                        .add = add};
  if (result.dims[2] <= 64) return launch<32>(product, workspace, multiprocessors, stream);
  launch<128>(product, workspace, multiprocessors, stream);
}

}  // namespace benchrnn::native
