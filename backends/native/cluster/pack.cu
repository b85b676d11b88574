// Puts a layer's weights in the order in which the multiplying warps hold them: by direction,
// block, warp, slice, fragment, half and lane. Lane 4 g + q has columns 2 g and 2 g + 1.
#include "cuda/error.hpp"
#include "cuda/view.cuh"
#include "native/arithmetic.cuh"
#include "native/cluster/kernel.hpp"

namespace benchrnn::native::cluster {
namespace {

struct Matrices {
  View iter, layer;
};

struct Source {
  Matrices directions[2];
  Tiling tiling;
};

// Zero outside the matrices.
template <class T>
__device__ T weight_at(const Matrices& matrices, const Tiling& tiling, int column, int term) {
  const Work& work = tiling.work;
  const bool is_forward = work.pass == BENCHRNN_FORWARD;
  const int own = is_forward ? column : term, other = is_forward ? term : column;
  const auto [gate, block_unit] = tiling.gate_and_unit(own);
  const int unit = blockIdx.y * tiling.block_units + block_unit;
  const int first_input = tiling.blocks * tiling.block_units;
  const bool is_input = other >= first_input;
  const int line = is_input ? other - first_input : other;
  if (own >= work.gates * tiling.block_units || unit >= work.units ||
      line >= (is_input ? min(work.input_channels, static_cast<int>(matrices.layer.dims[1]))
                        : work.units)) {
    return T{};
  }
  const View& matrix = is_input ? matrices.layer : matrices.iter;
  const T weight = reinterpret_cast<const T*>(
      matrix.data)[cuda::offset_of(matrix, 0, line, gate * work.units + unit)];
  if constexpr (std::is_same_v<T, float>) {
    if (work.arithmetic == Arithmetic::tf32) return Tf32::prepare(weight);
  }
  return weight;
}

// A block makes a fragment, and a thread one of its words.
template <class T>
__global__ void pack_fragments(const __grid_constant__ Source source, T* packed) {
  constexpr int kCount = 4 / sizeof(T);
  cudaTriggerProgrammaticLaunchCompletion();
  const Tiling& tiling = source.tiling;
  const int fragment = blockIdx.x % tiling.warp_fragments;
  const int slice = blockIdx.x / tiling.warp_fragments % tiling.warp_slices;
  const int warp = blockIdx.x / tiling.warp_fragments / tiling.warp_slices;
  const int word = threadIdx.x % 4, lane = threadIdx.x / 4 % 32, half = threadIdx.x / 128;
  const int column =
      (warp % tiling.column_warps * tiling.warp_fragments + fragment) * kFragmentColumns +
      lane / 4 * 2 + word % 2;
  const int byte = (warp / tiling.column_warps * tiling.warp_slices + slice) * kSliceBytes +
                   lane % 4 * 16 + half * 8 + word / 2 * 4;
  const int index = ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * blockDim.x;
#pragma unroll
  for (int at = 0; at < kCount; ++at) {
    packed[(index + threadIdx.x) * kCount + at] =
        weight_at<T>(source.directions[blockIdx.z], tiling, column, byte / sizeof(T) + at);
  }
}

}  // namespace

void pack_weights(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* packed,
                  cudaStream_t stream) {
  Source source{.tiling = tiling};
  for (int direction = 0; const Sweep& sweep : sweeps)
    source.directions[direction++] = {sweep.weights_iter, sweep.weights_layer};
  const dim3 blocks(tiling.packed_bytes() / tiling.blocks / kFragmentBytes, tiling.blocks,
                    sweeps.size());
  const auto launch = [&]<class T>(T) {
    pack_fragments<<<blocks, kFragmentBytes / 4, 0, stream>>>(source, reinterpret_cast<T*>(packed));
  };
  operand_bytes(tiling.work.arithmetic) == 2 ? launch(uint16_t{}) : launch(float{});
  cuda::check_launch("packing the weights");
}

}  // namespace benchrnn::native::cluster
