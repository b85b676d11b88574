// Reads a warp's recurrent weights as fragments, in the order in which its lanes use them.
#pragma once

#include "native/arithmetic.cuh"
#include "native/persistent/block.cuh"

namespace benchrnn::native::persistent {

constexpr int kFragmentPieces = kFragmentBytes / sizeof(uint4);

// A multiplying thread's position in the block's product.
struct Lane {
  __device__ explicit Lane(const Tiling& tiling) {
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    depth_warp = warp / tiling.column_warps;
    first_column = warp % tiling.column_warps * tiling.warp_fragments * kFragmentColumns + lane / 4;
    first_byte = depth_warp * tiling.warp_slices * kSliceBytes + lane % 4 * 16;
    weights = shared_address(warp * tiling.weights_pitch * kFragmentBytes + lane * 16);
  }

  int depth_warp;
  int first_column;
  int first_byte;
  uint32_t weights;
};

template <class Math>
class WeightsReader {
  using T = typename Math::Element;
  static constexpr int kCount = sizeof(uint4) / sizeof(T);

 public:
  __device__ explicit WeightsReader(const Block& block)
      : block_(block), lane_(block.tiling), weights_(block.weights<T>()) {}

  // Calls `take` with each fragment's index, counted slice after slice, and its weights.
  __device__ __forceinline__ void read(int first_slice, int end_slice, const auto& take) const {
    const bool in_vectors = weights_.depth_stride == 1 && weights_.column_stride % kCount == 0 &&
                            block_.tiling.work.depth() % kCount == 0 &&
                            reinterpret_cast<uint64_t>(weights_.data) % sizeof(uint4) == 0;
    in_vectors ? read_slices<true>(first_slice, end_slice, take)
               : read_slices<false>(first_slice, end_slice, take);
  }

 private:
  // Several loads are in flight before the first is used.
  template <bool kInVectors>
  __device__ __forceinline__ void read_slices(int first_slice, int end_slice,
                                              const auto& take) const {
    constexpr int kTogether = kInVectors ? 4 : 16 / kCount;
#pragma unroll 1
    for (int fragment = 0; fragment < block_.tiling.warp_fragments; ++fragment) {
      const int column = lane_.first_column + fragment * kFragmentColumns;
      const T* near_column = column_start(column);
      const T* far_column = column_start(column + 8);
#pragma unroll 1
      for (int slice = first_slice; slice < end_slice; slice += kTogether) {
        uint4 near[kTogether], far[kTogether];
#pragma unroll
        for (int at = 0; at < kTogether; ++at) {
          near[at] = read_piece<kInVectors>(near_column, min(slice + at, end_slice - 1));
          far[at] = read_piece<kInVectors>(far_column, min(slice + at, end_slice - 1));
        }
#pragma unroll
        for (int at = 0; at < kTogether; ++at) {
          if (slice + at < end_slice)
            take((slice + at - first_slice) * block_.tiling.warp_fragments + fragment,
                 fragment_of(near[at], far[at]));
        }
      }
    }
  }

  // Null: outside the matrix.
  __device__ const T* column_start(int column) const {
    const Recurrence& work = block_.tiling.work;
    const int unit = block_.first_unit() + column / work.sums_per_unit();
    const int gate = column % work.sums_per_unit();
    return unit < work.units ? weights_.data + (gate * work.units + unit) * weights_.column_stride
                             : nullptr;
  }

  template <bool kInVectors>
  __device__ uint4 read_piece(const T* column, int slice) const {
    const int first = (lane_.first_byte + slice * kSliceBytes) / sizeof(T);
    const int count = column ? block_.tiling.work.depth() - first : 0;
    const T* source = column + first * weights_.depth_stride;
    if constexpr (kInVectors) {
      return count > 0 ? __ldg(reinterpret_cast<const uint4*>(source)) : uint4{};
    } else {
      alignas(uint4) T values[kCount];
#pragma unroll
      for (int at = 0; at < kCount; ++at)
        values[at] = at < count ? __ldg(source + at * weights_.depth_stride) : T{};
      return *reinterpret_cast<const uint4*>(values);
    }
  }

  __device__ static uint32_t prepared(uint32_t word) {
    if constexpr (sizeof(T) == 4) word = __float_as_uint(Math::prepare(__uint_as_float(word)));
    return word;
  }

  __device__ static Fragment fragment_of(uint4 near, uint4 far) {
    return {{{prepared(near.x), prepared(far.x), prepared(near.y), prepared(far.y)},
             {prepared(near.z), prepared(far.z), prepared(near.w), prepared(far.w)}}};
  }

  const Block& block_;
  Lane lane_;
  Weights<T> weights_;
};

// `first` is the lane's place in the first fragment. A lane reads back only what it has stored.
__device__ inline void store_fragment(uint4* first, int index, const Fragment& weights) {
  first[index * kFragmentPieces] = weights.halves[0];
  first[index * kFragmentPieces + kFragmentPieces / 2] = weights.halves[1];
}

}  // namespace benchrnn::native::persistent
