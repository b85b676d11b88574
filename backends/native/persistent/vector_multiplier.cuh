// The multiplying warps that take one row at a time, straight from the ring.
//
// A lane has one gate of 8 units, over some pieces of 16 bytes of depth. Its column c
// is unit c xor the lane's own, so each round of shuffles halves its sums without a choice of
// registers, and it ends with the sum of its own unit.
#pragma once

#include "native/persistent/ring.cuh"

namespace benchrnn::native::persistent {

template <class T>
class VectorMultiplier {
  static constexpr int kPieceTerms = sizeof(uint4) / sizeof(T);
  static constexpr int kPieces = kVectorTerms / kPieceTerms;
  using Piece = Pack<T, kPieceTerms>;
  using Columns = float[kVectorUnits];

 public:
  __device__ explicit VectorMultiplier(const Block& block)
      : block_(block),
        stride_(in_register(block.tiling.depth_lanes() * int{sizeof(Piece)})),
        first_byte_(threadIdx.x % 32 * sizeof(Piece) % stride_),
        set_(threadIdx.x % 32 * sizeof(Piece) / stride_),
        gate_(set_ % block.tiling.work.sums_per_unit()),
        first_unit_(set_ / block.tiling.work.sums_per_unit() * kVectorUnits) {
    Piece pieces[kPieces][kVectorUnits];
#pragma unroll
    for (int at = 0; at < kPieces; ++at) read_weights(first_byte_ + at * stride_, pieces[at]);
#pragma unroll
    for (int at = 0; at < kPieces; ++at) arrange_weights(pieces[at], weights_[at]);
  }

  __device__ __forceinline__ void run() const {
    const Tiling& tiling = block_.tiling;
    const int warp = threadIdx.x / 32, gates = tiling.work.sums_per_unit();
    const Slots slots(block_, warp * tiling.share_bytes + first_byte_);
    const int products = in_register(block_.products()), delay = in_register(tiling.fetch_delay);
    const int run_bytes = in_register(tiling.run_bytes),
              lane_bytes = in_register(run_bytes - first_byte_);
    const int rows = in_register(block_.own_rows());
    const int unit = first_unit_ + threadIdx.x % kVectorUnits;
    const int stores = in_register(
        int{set_ < tiling.column_sets() && first_byte_ < kVectorUnits * int{sizeof(Piece)}});
    const uint32_t first_sum = in_register(block_.partial_sum(warp, 0, unit * gates + gate_));
    block_.await_cleared_ring();
#pragma unroll 1
    for (int product = 0, row = 0; product < products;) {
      const std::byte* operand = slots.of(product, row * run_bytes);
      if (row == 0) await_sent(delay);
      Columns sums;
      multiply(operand, lane_bytes, run_bytes, sums);
      const float sum = add_lanes(sums);
      if (stores) shared_at<float>(first_sum + row * tiling.sums_pitch * 4) = sum;
      if (++row < rows) continue;
      sync_block();
      row = 0, ++product;
    }
  }

 private:
  // An empty place is a NaN and shows in the sums, so the operand is inspected only if they hold
  // one.
  __device__ __forceinline__ void multiply(const std::byte* operand, int lane_bytes, int run_bytes,
                                           Columns& sums) const {
    uint4 words[kPieces] = {};
#pragma unroll 1
    for (int tries = 0;; count_try(tries)) {
#pragma unroll
      for (int at = 0; at < kPieces; ++at) {
        if (at * stride_ < lane_bytes) words[at] = load_from_ring(operand + at * stride_);
      }
#pragma unroll
      for (int at = 0; at < kPieces; ++at) {
        if (at > 0 && at * stride_ >= run_bytes) break;
        Piece terms;
        memcpy(&terms, &words[at], sizeof terms);
#pragma unroll
        for (int index = 0; index < kPieceTerms * kVectorUnits; ++index) {
          const int term = index / kVectorUnits, column = index % kVectorUnits;
          const float earlier = at + term == 0 ? 0 : sums[column];
          sums[column] = fmaf(terms[term], weights_[at][term][column], earlier);
        }
      }
      if (!isnan(sums[0]) || !has_empty<T>(words)) break;
    }
    __syncwarp();
  }

  __device__ __forceinline__ float add_lanes(Columns& sums) const {
#pragma unroll
    for (int half = kVectorUnits / 2; half > 0; half /= 2) {
#pragma unroll
      for (int at = 0; at < half; ++at) sums[at] += __shfl_xor_sync(~0U, sums[at + half], half);
    }
    if (stride_ == kVectorUnits * sizeof(Piece)) return sums[0];
    const auto of = [&](int distance) { return __shfl_xor_sync(~0U, sums[0], distance); };
    if (stride_ == 2 * kVectorUnits * sizeof(Piece)) return sums[0] + of(8);
    return (sums[0] + of(8)) + (of(16) + of(24));
  }

  __device__ bool lies_along_depth() const { return block_.weights<T>().depth_stride == 1; }

  // One piece of depth by 8 columns, in whichever direction the matrix is adjacent.
  __device__ __forceinline__ void read_weights(int byte, Piece (&pieces)[kVectorUnits]) const {
    const Tiling& tiling = block_.tiling;
    const Recurrence& work = tiling.work;
    const Weights<T> matrix = block_.weights<T>();
    const int term = (threadIdx.x / 32 * tiling.run_bytes + byte) / sizeof(T);
    const bool exists = byte < tiling.run_bytes && set_ < tiling.column_sets();
    const int first_unit = block_.first_unit() + first_unit_;
    const int terms = exists ? work.depth() - term : 0, units = work.units - first_unit;
    const T* corner = matrix.data + term * matrix.depth_stride +
                      (gate_ * work.units + first_unit) * matrix.column_stride;
    const bool along_depth = lies_along_depth();
    const int64_t pitch = along_depth ? matrix.column_stride : matrix.depth_stride;
    const auto read_all = [&](const auto& read_one) {
#pragma unroll
      for (int at = 0; at < kVectorUnits; ++at) {
        const int line = along_depth ? at : at * kPieceTerms / kVectorUnits;
        const int first = along_depth ? 0 : at * kPieceTerms % kVectorUnits;
        const int count = along_depth ? terms : units - first;
        pieces[at] = read_one(corner + line * pitch + first,
                              line < (along_depth ? units : terms) ? count : 0);
      }
    };
    const bool is_aligned =
        (reinterpret_cast<uint64_t>(corner) | pitch * sizeof(T)) % sizeof(Piece) == 0;
    if (is_aligned && terms >= kPieceTerms && units >= kVectorUnits) {
      read_all([](const T* first, int) { return *reinterpret_cast<const Piece*>(first); });
    } else {
      read_all([](const T* first, int count) {
        return Piece::of([&](int at) { return at < count ? first[at] : T{}; });
      });
    }
  }

  __device__ __forceinline__ void arrange_weights(const Piece (&pieces)[kVectorUnits],
                                                  Columns (&by_term)[kPieceTerms]) const {
#pragma unroll
    for (int term = 0; term < kPieceTerms; ++term) {
      Columns& columns = by_term[term];
#pragma unroll
      for (int column = 0; column < kVectorUnits; ++column) {
        const int index = term * kVectorUnits + column;
        columns[column] = lies_along_depth() ? pieces[column][term]
                                             : pieces[index / kPieceTerms][index % kPieceTerms];
      }
#pragma unroll
      for (int pair = 0; pair < 3 * kVectorUnits; ++pair) {
        const int bit = 1 << pair / kVectorUnits, low = pair % kVectorUnits;
        if ((low & bit) != 0) continue;
        const float first = columns[low], second = columns[low + bit];
        const bool swaps = (threadIdx.x & bit) != 0;
        columns[low] = swaps ? second : first, columns[low + bit] = swaps ? first : second;
      }
    }
  }

  const Block& block_;
  int stride_;             // bytes between a lane's pieces
  int first_byte_;         // in the warp's share of a row
  int set_;                // of columns: one gate of 8 units
  int gate_, first_unit_;  // in the block
  Columns weights_[kPieces][kPieceTerms];
};

}  // namespace benchrnn::native::persistent
