#include "native/split_gemm.hpp"

#include <algorithm>

#include "cuda/error.hpp"
#include "native/split.cuh"
#include "native/warpgroup.cuh"

namespace benchrnn::native {
namespace {

using cuda::View;

constexpr int kThreads = 256;
constexpr int kTileRows = 128;
constexpr int kTileDepth = kLineBytes / sizeof(float);
constexpr int kTileAlignment = 1024;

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

// Carries a block's lines through registers into shared memory, one tile of depth at a time. A
// thread has pieces of four terms, chosen so that a warp reads neighbouring addresses.
template <int kLines>
class TileLoader {
  static constexpr int kPieces = kLines * 8 / kThreads;

 public:
  static constexpr int kBytes = kLines * kLineBytes;

  __device__ TileLoader(const Lines& lines, int64_t first_line, int64_t first_term, int64_t terms)
      : depth_stride_(lines.depth_stride) {
    const bool along_depth = lines.depth_stride == 1;
    const int line = along_depth ? threadIdx.x / 8 : threadIdx.x % 32;
    const int piece = along_depth ? threadIdx.x % 8 : threadIdx.x / 32;
    source_ =
        lines.data + (first_line + line) * lines.stride + (first_term + piece * 4) * depth_stride_;
    piece_stride_ = 32 * lines.stride;
    lines_left_ = min(int64_t{kLines}, lines.count - first_line) - line;
    terms_left_ = terms - piece * 4;
    offset_ = swizzled(line, piece);
    in_vectors_ =
        along_depth && lines.stride % 4 == 0 && reinterpret_cast<uint64_t>(source_) % 16 == 0;
  }

  __device__ void load() {
    const bool whole = in_vectors_ && terms_left_ >= 4;
    const int terms = min(terms_left_, int64_t{4});
#pragma unroll
    for (int index = 0; index < kPieces; ++index) pieces_[index] = {};
    if (whole) {
      each_piece([&](uint4& piece, const uint32_t* from) {
        piece = __ldg(reinterpret_cast<const uint4*>(from));
      });
    } else {
      each_piece([&](uint4& piece, const uint32_t* from) {
        if (terms > 0) piece.x = __ldg(from);
        if (terms > 1) piece.y = __ldg(from + depth_stride_);
        if (terms > 2) piece.z = __ldg(from + 2 * depth_stride_);
        if (terms > 3) piece.w = __ldg(from + 3 * depth_stride_);
      });
    }
    source_ += kTileDepth * depth_stride_;
    terms_left_ = max(terms_left_ - kTileDepth, int64_t{0});
  }

  // The tile of rounded values, and after it that of their rests.
  __device__ void store(std::byte* tiles) const {
#pragma unroll
    for (int index = 0; index < kPieces; ++index) {
      uint4 values = pieces_[index], rests;
      split(values, rests);
      std::byte* place = tiles + offset_ + index * 32 * kLineBytes;
      *reinterpret_cast<uint4*>(place) = values;
      *reinterpret_cast<uint4*>(place + kBytes) = rests;
    }
  }

 private:
  template <class Action>
  __device__ void each_piece(const Action& action) {
#pragma unroll
    for (int index = 0; index < kPieces; ++index) {
      if (index * 32 < lines_left_) action(pieces_[index], source_ + index * piece_stride_);
    }
  }

  const uint32_t* source_;
  int64_t depth_stride_, piece_stride_, terms_left_;
  int lines_left_, offset_;
  bool in_vectors_;
  uint4 pieces_[kPieces];
};

template <int kColumns>
constexpr int kStageBytes = 2 * (TileLoader<kTileRows>::kBytes + TileLoader<kColumns>::kBytes);

// The small terms come first, so that only the last four sums lose anything to truncation.
template <int kColumns>
__device__ void start_tile_product(const std::byte* stage, float (&sums)[kColumns / 2]) {
  const uint32_t first = __cvta_generic_to_shared(stage);
  const uint32_t left = first + threadIdx.x / 128 * 64 * kLineBytes;
  const uint32_t right = first + 2 * TileLoader<kTileRows>::kBytes;
  const auto multiply = [&](uint32_t left_tile, uint32_t right_tile, bool starts) {
#pragma unroll
    for (int byte = 0; byte < kLineBytes; byte += 32) {
      warpgroup_multiply(sums, tile_descriptor(left_tile) + byte / 16,
                         tile_descriptor(right_tile) + byte / 16, !starts || byte > 0);
    }
  };
  warpgroup_begin();
  multiply(left + TileLoader<kTileRows>::kBytes, right, true);
  multiply(left, right + TileLoader<kColumns>::kBytes, false);
  multiply(left, right, false);
  warpgroup_commit();
}

template <int kCount>
__device__ void write_sums(const Product& product, int64_t first_row, int64_t first_column,
                           float (&sums)[kCount]) {
  const int64_t row = first_row + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
  const int64_t column = first_column + threadIdx.x % 4 * 2;
  const int rows_left = min(product.left.count - row, int64_t{kTileRows});
  const int columns_left = min(product.right.count - column, int64_t{2 * kCount});
  float* own = product.result + blockIdx.y * product.part_stride + row * product.row_stride +
               column * product.column_stride;
  const auto each_sum = [&](const auto& action) {
#pragma unroll
    for (int index = 0; index < kCount; ++index) {
      const int down = index / 2 % 2 * 8, across = index / 4 * 8 + index % 2;
      if (down < rows_left && across < columns_left) {
        action(sums[index], own[down * product.row_stride + across * product.column_stride]);
      }
    }
  };
  if (product.add) each_sum([](float& sum, const float& held) { sum += held; });
  each_sum([](const float& sum, float& place) { place = sum; });
}

// While the tensor cores multiply one tile, the threads split the next and load the one after.
template <int kColumns>
__global__ void __launch_bounds__(kThreads, kColumns == 32 ? 2 : 1)
    multiply_tiles(const __grid_constant__ Product product) {
  extern __shared__ std::byte memory[];
  std::byte* stages =
      memory + -static_cast<uint32_t>(__cvta_generic_to_shared(memory)) % kTileAlignment;
  const unsigned row_tiles = (product.left.count - 1) / kTileRows + 1;
  const int64_t first_row = int64_t{blockIdx.x % row_tiles} * kTileRows;
  const int64_t first_column = int64_t{blockIdx.x / row_tiles} * kColumns;
  const int64_t first_term = blockIdx.y * product.part_depth;
  const int64_t terms = min(product.part_depth, product.depth - first_term);
  TileLoader<kTileRows> left(product.left, first_row, first_term, terms);
  TileLoader<kColumns> right(product.right, first_column, first_term, terms);
  const auto refill = [&](std::byte* stage) {
    left.store(stage);
    right.store(stage + 2 * left.kBytes);
    publish_tiles();
    left.load();
    right.load();
  };
  left.load();
  right.load();
  refill(stages);
  float sums[kColumns / 2] = {};
  float part[kColumns / 2] = {};
  int stage = 0;
  for (int64_t left_over = terms; left_over > 0; left_over -= kTileDepth) {
    __syncthreads();
    start_tile_product<kColumns>(stages + stage, part);
    stage = kStageBytes<kColumns> - stage;
    refill(stages + stage);
    warpgroup_wait(part);
#pragma unroll
    for (int index = 0; index < kColumns / 2; ++index) sums[index] += part[index];
  }
  write_sums(product, first_row, first_column, sums);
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

// Dividing the depth fills the GPU, for the price of a second kernel. Times are in tiles of depth.
int64_t choose_parts(int64_t blocks, int64_t depth_tiles, int64_t most, int64_t resident_blocks) {
  constexpr int64_t kBlockOverhead = 3, kSecondKernel = 3;
  const auto time = [&](int64_t parts) {
    return divide_up(blocks * parts, resident_blocks) *
               (divide_up(depth_tiles, parts) + kBlockOverhead) +
           (parts > 1 ? kSecondKernel : 0);
  };
  int64_t best = 1;
  for (int64_t parts = 2; parts <= std::min({most, depth_tiles, resident_blocks}); ++parts) {
    if (time(parts) < time(best)) best = parts;
  }
  return best;
}

template <int kColumns>
void launch(const Product& whole, const View& workspace, int resident_blocks, cudaStream_t stream) {
  const int64_t rows = whole.left.count, size = rows * whole.right.count;
  const int64_t blocks = divide_up(rows, kTileRows) * divide_up(whole.right.count, kColumns);
  const int64_t depth_tiles = divide_up(whole.depth, kTileDepth);
  const int64_t most_parts = workspace.dims[2] / sizeof(float) / size;
  Product product = whole;
  product.part_depth =
      divide_up(depth_tiles, choose_parts(blocks, depth_tiles, most_parts, resident_blocks)) *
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
  constexpr int kSharedBytes = 2 * kStageBytes<kColumns> + kTileAlignment;
  cuda::check(cudaFuncSetAttribute(multiply_tiles<kColumns>,
                                   cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes),
              "reserving shared memory");
  multiply_tiles<kColumns><<<dim3(blocks, parts), kThreads, kSharedBytes, stream>>>(product);
  if (parts > 1)
    add_parts<<<divide_up(size, kThreads), kThreads, 0, stream>>>(whole, product.result, parts);
  cuda::check_launch("launching a split product");
}

}  // namespace

void multiply_split(const View& result, const View& left, const View& right, bool add,
                    const View& workspace, int multiprocessors, cudaStream_t stream) {
  const auto rows_of = [](const View& matrix) {
    return Lines{reinterpret_cast<const uint32_t*>(matrix.data), matrix.dims[1], matrix.strides[1],
                 matrix.strides[2]};
  };
  const Product product{.left = rows_of(left),
                        .right = rows_of(right.transposed()),
                        .depth = left.dims[2],
                        .result = reinterpret_cast<float*>(result.data),
                        .row_stride = result.strides[1],
                        .column_stride = result.strides[2],
                        .add = add};
  if (result.dims[2] <= 64) return launch<32>(product, workspace, 2 * multiprocessors, stream);
  launch<128>(product, workspace, multiprocessors, stream);
}

}  // namespace benchrnn::native
