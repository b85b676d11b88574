#include "native/split_gemm.hpp"

#include <algorithm>

#include "cuda/error.hpp"
#include "native/split.cuh"
#include "native/warpgroup.cuh"

namespace benchrnn::native {
namespace {

using cuda::View;

constexpr int kGroupThreads = 128;  // two warpgroups multiply, and two load
constexpr int kThreads = 4 * kGroupThreads;
constexpr int kTileRows = 128;
constexpr int kTileDepth = kLineBytes / sizeof(float);
constexpr int kTileAlignment = 1024;
constexpr int kStages = 2;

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

// Carries a block's lines through registers into shared memory, every other tile of depth. A
// thread has pieces of four terms, chosen so that a warp reads neighbouring addresses.
template <int kLines>
class TileLoader {
  static constexpr int kLinesAtOnce = kGroupThreads / 8;
  static constexpr int kPieces = kLines * 8 / kGroupThreads;

 public:
  static constexpr int kBytes = kLines * kLineBytes;

  __device__ TileLoader(const Lines& lines, int64_t first_line, int64_t first_term, int terms)
      : depth_stride_(lines.depth_stride) {
    const bool along_depth = lines.depth_stride == 1;
    const int thread = threadIdx.x % kGroupThreads;
    const int line = along_depth ? thread / 8 : thread % 16;
    const int piece = along_depth ? thread % 8 : thread / 16;
    source_ =
        lines.data + (first_line + line) * lines.stride + (first_term + piece * 4) * depth_stride_;
    piece_stride_ = kLinesAtOnce * lines.stride;
    lines_left_ = min(int64_t{kLines}, lines.count - first_line) - line;
    terms_left_ = terms - piece * 4;
    offset_ = swizzled(line, piece);
    in_vectors_ =
        along_depth && lines.stride % 4 == 0 && reinterpret_cast<uint64_t>(source_) % 16 == 0;
  }

  __device__ void load() {
    const bool whole = in_vectors_ && terms_left_ >= 4;
    const int terms = terms_left_;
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
    source_ += kStages * kTileDepth * depth_stride_;
    terms_left_ -= kStages * kTileDepth;
  }

  // The tile of rounded values, and after it that of their rests.
  __device__ void store(std::byte* tiles) const {
#pragma unroll
    for (int index = 0; index < kPieces; ++index) {
      uint4 values = pieces_[index], rests;
      split(values, rests);
      std::byte* place = tiles + offset_ + index * kLinesAtOnce * kLineBytes;
      *reinterpret_cast<uint4*>(place) = values;
      *reinterpret_cast<uint4*>(place + kBytes) = rests;
    }
  }

 private:
  template <class Action>
  __device__ void each_piece(const Action& action) {
    const uint32_t* from = source_;
#pragma unroll
    for (int index = 0; index < kPieces; ++index, from += piece_stride_) {
      if (index * kLinesAtOnce < lines_left_) action(pieces_[index], from);
    }
  }

  const uint32_t* source_;
  int64_t depth_stride_, piece_stride_;
  int terms_left_, lines_left_, offset_;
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

// Of both multiplying warpgroups and the one that loads the stage.
enum class Barrier { filled = 1, emptied = 1 + kStages };

__device__ void wait_at(Barrier barrier, int stage) {
  asm volatile("bar.sync %0, %1;"
               :
               : "r"(static_cast<int>(barrier) + stage), "n"(3 * kGroupThreads)
               : "memory");
}

__device__ void arrive_at(Barrier barrier, int stage) {
  asm volatile("bar.arrive %0, %1;"
               :
               : "r"(static_cast<int>(barrier) + stage), "n"(3 * kGroupThreads)
               : "memory");
}

// A block's share of the product.
struct Share {
  std::byte* stages;
  int64_t first_row, first_column, first_term;
  int terms;
};

// A warpgroup has one stage to itself. Its next tile waits in registers until the stage is free.
template <int kColumns>
__device__ void load_tiles(const Product& product, const Share& share) {
  const int stage = threadIdx.x / kGroupThreads - 2;
  const int skipped = stage * kTileDepth;
  TileLoader<kTileRows> left(product.left, share.first_row, share.first_term + skipped,
                             share.terms - skipped);
  TileLoader<kColumns> right(product.right, share.first_column, share.first_term + skipped,
                             share.terms - skipped);
  std::byte* tiles = share.stages + stage * kStageBytes<kColumns>;
  for (int term = skipped; term < share.terms; term += kStages * kTileDepth) {
    left.load();
    right.load();
    if (term != skipped) wait_at(Barrier::emptied, stage);
    left.store(tiles);
    right.store(tiles + 2 * left.kBytes);
    publish_tiles();
    arrive_at(Barrier::filled, stage);
  }
}

template <int kColumns>
__device__ void multiply_tiles(const Product& product, const Share& share) {
  float sums[kColumns / 2] = {};
  float part[kColumns / 2] = {};
  for (int term = 0, stage = 0; term < share.terms; term += kTileDepth, stage ^= 1) {
    wait_at(Barrier::filled, stage);
    start_tile_product<kColumns>(share.stages + stage * kStageBytes<kColumns>, part);
    warpgroup_wait(part);
    if (term + kStages * kTileDepth < share.terms) arrive_at(Barrier::emptied, stage);
#pragma unroll
    for (int index = 0; index < kColumns / 2; ++index) sums[index] += part[index];
  }
  write_sums(product, share.first_row, share.first_column, sums);
}

template <int kColumns>
__global__ void __launch_bounds__(kThreads, 1)
    split_product(const __grid_constant__ Product product) {
  extern __shared__ std::byte memory[];
  const unsigned row_tiles = (product.left.count - 1) / kTileRows + 1;
  const int64_t first_term = blockIdx.y * product.part_depth;
  const Share share{
      memory + -static_cast<uint32_t>(__cvta_generic_to_shared(memory)) % kTileAlignment,
      int64_t{blockIdx.x % row_tiles} * kTileRows, int64_t{blockIdx.x / row_tiles} * kColumns,
      first_term, static_cast<int>(min(product.part_depth, product.depth - first_term))};
  if (threadIdx.x < 2 * kGroupThreads) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 152;");
    multiply_tiles<kColumns>(product, share);
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 104;");
    load_tiles<kColumns>(product, share);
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

// Dividing the depth fills the GPU, for the price of a second kernel. Times are in tiles of depth.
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
  constexpr int kSharedBytes = kStages * kStageBytes<kColumns> + kTileAlignment;
  cuda::check(cudaFuncSetAttribute(split_product<kColumns>,
                                   cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes),
              "reserving shared memory");
  split_product<kColumns><<<dim3(blocks, parts), kThreads, kSharedBytes, stream>>>(product);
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
  if (result.dims[2] <= 64) return launch<32>(product, workspace, multiprocessors, stream);
  launch<128>(product, workspace, multiprocessors, stream);
}

}  // namespace benchrnn::native
