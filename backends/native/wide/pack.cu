// Puts a layer's recurrent weights in the form that the tensor cores read: by direction, block,
// chunk and panel, swizzled. A block's resident chunks come first.
#include "cuda/error.hpp"
#include "native/arithmetic.cuh"
#include "native/track.cuh"
#include "native/warpgroup.cuh"
#include "native/wide/kernel.hpp"

namespace benchrnn::native::wide {
namespace {

struct Source {
  View matrices[2];  // depth by all clusters' columns
  Tiling tiling;
};

// A block makes one panel of a chunk, and a thread 16 bytes of it. What the matrix lacks is zeros.
template <class T>
__global__ void pack_panels(const __grid_constant__ Source source, std::byte* packed) {
  constexpr int kCount = 16 / sizeof(T);
  using Piece = Pack<T, kCount>;
  const Tiling& tiling = source.tiling;
  const View& matrix = source.matrices[blockIdx.z];
  const int panel = blockIdx.x % tiling.panels, chunk = blockIdx.x / tiling.panels;
  const bool along_depth = matrix.strides[1] == 1;
  const int piece = along_depth ? threadIdx.x % 8 : threadIdx.x / 128 * 2 + threadIdx.x % 2;
  const int own_column = along_depth ? threadIdx.x / 8 : threadIdx.x % 128 / 2;
  const int column = panel * kPanelColumns + own_column;
  const int unit =
      blockIdx.y / tiling.blocks * tiling.cluster_units + column % tiling.cluster_units;
  const int output = column / tiling.cluster_units * tiling.work.units + unit;
  const int first_term =
      ((blockIdx.y % tiling.blocks * tiling.chunks + chunk) * 8 + piece) * kCount;
  const int terms =
      unit < tiling.work.units && output < matrix.dims[2] ? matrix.dims[1] - first_term : 0;
  Piece values = read_piece(
      reinterpret_cast<const T*>(matrix.data) + cuda::offset_of(matrix, 0, first_term, output),
      matrix.strides[1], terms);
  if constexpr (std::is_same_v<T, float>) {
    if (tiling.work.arithmetic == Arithmetic::tf32)
      values = Piece::of([&](int at) { return Tf32::prepare(values[at]); });
  }
  // The streamed chunks lie evenly among the others, as Chunks::next() takes them.
  const auto streamed_before = [&](int end) {
    return static_cast<int>((int64_t{end} * tiling.streamed_chunks + tiling.chunks - 1) /
                            tiling.chunks);
  };
  const int earlier = streamed_before(chunk);
  const int place = streamed_before(chunk + 1) > earlier
                        ? tiling.chunks - tiling.streamed_chunks + earlier
                        : chunk - earlier;
  const int64_t first = int64_t{blockIdx.z * gridDim.y + blockIdx.y} * gridDim.x;
  const int line = own_column / 16 * 16 + own_column % 16 / 2 + own_column % 2 * 8;
  *reinterpret_cast<Piece*>(packed + (first + place * tiling.panels + panel) * kPanelBytes +
                            swizzled(line, piece)) = values;
}

}  // namespace

void pack_weights(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* scratch,
                  cudaStream_t stream) {
  Source source{.tiling = tiling};
  for (int direction = 0; const Sweep& sweep : sweeps) {
    source.matrices[direction++] =
        tiling.work.pass == BENCHRNN_FORWARD ? sweep.weights_iter : sweep.weights_iter.transposed();
  }
  const auto kernel =
      operand_bytes(tiling.work.arithmetic) == 2 ? pack_panels<uint16_t> : pack_panels<float>;
  const dim3 blocks(tiling.chunks * tiling.panels, tiling.clusters * tiling.blocks, sweeps.size());
  kernel<<<blocks, kPanelBytes / sizeof(uint4), 0, stream>>>(source, scratch);
  cuda::check_launch("packing the weights");
}

}  // namespace benchrnn::native::wide
