// Puts a layer's weights in the form in which a block's stages hold them: by column tile, chunk and
// column, swizzled. For int8 it also sums each column.
#include "cuda/error.hpp"
#include "cuda/view.cuh"
#include "native/arithmetic.cuh"
#include "native/fused/kernel.hpp"
#include "native/track.cuh"
#include "native/warpgroup.cuh"

namespace benchrnn::native::fused {
namespace {

constexpr int kWarps = 8;

// Some chunks of a product's depth.
struct Segment {
  View matrix;
  int gates[kSlots];  // whose weights each slot takes; -1: zeros
  int chunks;
};

struct Source {
  Segment segments[2];
  Product product;
  int units;  // 0 for a projection, whose columns are plain channels
};

// A warp takes a column. Its line in the tile is such that a lane gets four neighbouring units.
template <class T>
__global__ void pack_columns(const __grid_constant__ Source source, std::byte* packed) {
  constexpr int kChunkPieces = kChunkBytes / 16;
  const Product& product = source.product;
  const int index = blockIdx.x * kWarps + threadIdx.y;
  const int column = index % product.columns;
  const int line = (column & ~14) | (column & 2) << 2 | (column & 12) >> 1;
  const int unit = index / kGroupColumns * kGroupUnits + index % kGroupUnits;
  std::byte* chunks =
      packed + int64_t{index / product.columns} * product.chunks * product.chunk_bytes();
  int sum = 0;
  for (const Segment& segment : source.segments) {
    const View& matrix = segment.matrix;
    const int gate = segment.gates[index / kGroupUnits % kSlots];
    const bool exists =
        source.units == 0 ? index < matrix.dims[2] : gate >= 0 && unit < source.units;
    const int64_t output = source.units == 0 ? index : gate * source.units + unit;
    const T* weights =
        exists ? reinterpret_cast<const T*>(matrix.data) + output * matrix.strides[2] : nullptr;
#pragma unroll 2
    for (int piece = threadIdx.x; piece < segment.chunks * kChunkPieces; piece += 32) {
      const int first = piece * (16 / sizeof(T));
      auto values = read_piece(weights + first * matrix.strides[1], matrix.strides[1],
                               weights ? matrix.dims[1] - first : 0);
      if constexpr (std::is_same_v<T, float>)
        values = values.of([&](int at) { return Tf32::prepare(values[at]); });
      if constexpr (std::is_same_v<T, int8_t>) {
        for (const int word : values.words) sum = __dp4a(word, 0x01010101, sum);
      }
      *reinterpret_cast<decltype(values)*>(chunks +
                                           int64_t{piece / kChunkPieces} * product.chunk_bytes() +
                                           swizzled(line, piece % kChunkPieces)) = values;
    }
    chunks += int64_t{segment.chunks} * product.chunk_bytes();
  }
  sum = __reduce_add_sync(~0U, sum);
  if (threadIdx.x == 0) reinterpret_cast<float*>(packed + product.weights_bytes())[index] = sum;
}

void pack(const Source& source, const Work& work, std::byte* scratch, cudaStream_t stream) {
  auto kernel = work.element_bytes == 1 ? pack_columns<int8_t> : pack_columns<uint16_t>;
  if (work.element_bytes == 4) kernel = pack_columns<float>;
  const Product& product = source.product;
  kernel<<<product.column_tiles * product.columns / kWarps, dim3(32, kWarps), 0, stream>>>(
      source, scratch + product.packed_offset);
  cuda::check_launch("packing the weights");
}

}  // namespace

void pack_weights(const Sweep& sweep, const Tiling& tiling, std::byte* scratch,
                  cudaStream_t stream) {
  const Work& work = tiling.work;
  const bool is_lstm = sweep.cell == BENCHRNN_LSTM;
  const int candidate = work.second == Second::candidate ? -1 : 2;
  const Segment input{sweep.weights_layer, {0, 1, 2, is_lstm ? 3 : -1}, tiling.input_chunks};
  const Segment state{sweep.weights_iter,
                      {0, 1, is_lstm ? 2 : -1, is_lstm ? 3 : candidate},
                      tiling.first.chunks - tiling.input_chunks};
  pack({{input, state}, tiling.first, work.units}, work, scratch, stream);
  if (work.second == Second::none) return;
  const Segment inner{is_lstm ? sweep.weights_projection : sweep.weights_iter,
                      {-1, -1, -1, 2},
                      tiling.second.chunks};
  pack({{inner}, tiling.second, is_lstm ? 0 : work.units}, work, scratch, stream);
}

}  // namespace benchrnn::native::fused
