// Brings a warp's recurrent weights to shared memory, in the order in which its lanes use them.
#pragma once

#include "native/arithmetic.cuh"
#include "native/persistent/block.cuh"

namespace benchrnn::native {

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
  __device__ WeightsReader(const Block& block, const Lane& lane)
      : block_(block),
        lane_(lane),
        matrix_(reinterpret_cast<const T*>(block.sweep.weights_iter.data)),
        depth_stride_(
            block.sweep.weights_iter.strides[block.launch.pass == BENCHRNN_FORWARD ? 1 : 2]),
        column_stride_(
            block.sweep.weights_iter.strides[block.launch.pass == BENCHRNN_FORWARD ? 2 : 1]) {}

  __device__ void read(int first_slice, int end_slice) const {
    const bool in_vectors = depth_stride_ == 1 && column_stride_ % kCount == 0 &&
                            block_.tiling.recurrence.depth % kCount == 0 &&
                            reinterpret_cast<uint64_t>(matrix_) % sizeof(uint4) == 0;
    in_vectors ? read_slices<true>(first_slice, end_slice)
               : read_slices<false>(first_slice, end_slice);
  }

 private:
  // Several loads are in flight before the first is stored.
  template <bool kInVectors>
  __device__ void read_slices(int first_slice, int end_slice) const {
    constexpr int kBatch = kInVectors ? 4 : 16 / kCount;
    const int across = block_.tiling.warp_fragments;
#pragma unroll 1
    for (int fragment = 0; fragment < across; ++fragment) {
      const int column = lane_.first_column + fragment * kFragmentColumns;
      const T* near_column = column_start(column);
      const T* far_column = column_start(column + 8);
#pragma unroll 1
      for (int slice = first_slice; slice < end_slice; slice += kBatch) {
        uint4 near[kBatch], far[kBatch];
#pragma unroll
        for (int at = 0; at < kBatch; ++at) {
          near[at] = read_piece<kInVectors>(near_column, min(slice + at, end_slice - 1));
          far[at] = read_piece<kInVectors>(far_column, min(slice + at, end_slice - 1));
        }
#pragma unroll
        for (int at = 0; at < kBatch; ++at) {
          const int index = (min(slice + at, end_slice - 1) - first_slice) * across + fragment;
          store(lane_.weights + index * kFragmentBytes, near[at], far[at]);
        }
      }
    }
  }

  // A unit's sums are neighbouring columns of the block. Null: outside the matrix.
  __device__ const T* column_start(int column) const {
    const Recurrence& recurrence = block_.tiling.recurrence;
    const int unit = block_.first_unit() + column / recurrence.sums_per_unit;
    const int gate = column % recurrence.sums_per_unit;
    return unit < recurrence.units ? matrix_ + (gate * recurrence.units + unit) * column_stride_
                                   : nullptr;
  }

  template <bool kInVectors>
  __device__ uint4 read_piece(const T* column, int slice) const {
    const int first = (lane_.first_byte + slice * kSliceBytes) / sizeof(T);
    const int count = column ? block_.tiling.recurrence.depth - first : 0;
    const T* source = column + first * depth_stride_;
    if constexpr (kInVectors) {
      return count > 0 ? __ldg(reinterpret_cast<const uint4*>(source)) : uint4{};
    } else {
      alignas(uint4) T values[kCount];
#pragma unroll
      for (int at = 0; at < kCount; ++at)
        values[at] = at < count ? __ldg(source + at * depth_stride_) : T{};
      return *reinterpret_cast<const uint4*>(values);
    }
  }

  __device__ static uint32_t prepared(uint32_t word) {
    if constexpr (sizeof(T) == 4) word = __float_as_uint(Math::prepare(__uint_as_float(word)));
    return word;
  }

  __device__ static void store(uint32_t address, uint4 near, uint4 far) {
    shared_at<uint4>(address) = {prepared(near.x), prepared(far.x), prepared(near.y),
                                 prepared(far.y)};
    shared_at<uint4>(address + kFragmentBytes / 2) = {prepared(near.z), prepared(far.z),
                                                      prepared(near.w), prepared(far.w)};
  }

  const Block& block_;
  const Lane& lane_;
  const T* matrix_;
  int64_t depth_stride_;
  int64_t column_stride_;
};

}  // namespace benchrnn::native
