// The multiplying warps that work in fragments. They know nothing of cells.
#pragma once

#include "native/persistent/ring.cuh"
#include "native/persistent/weights.cuh"

namespace benchrnn::native::persistent {

// Brings a warp's share of an operand from the ring to shared memory. A lane takes every 32nd piece
// of 16 bytes, of which there are `bytes` from `source` on.
template <class T>
struct ShareCopy {
  static constexpr int kStride = 32 * sizeof(uint4);
  static constexpr int kTogether = 4;

  // The quickest way for a share of up to kPieces pieces in each lane.
  template <int kPieces>
  __device__ void through_registers() const {
    uint4 pieces[kPieces] = {};
    for (int tries = 0;; count_try(tries)) {
      each_piece<kPieces>(0,
                          [&](int index, int at) { pieces[index] = load_from_ring(source + at); });
      if (!has_empty<T>(pieces)) break;
    }
    each_piece<kPieces>(0,
                        [&](int index, int at) { shared_at<uint4>(target + at) = pieces[index]; });
  }

  __device__ void directly() const {
#pragma unroll 1
    for (int first = 0; first < bytes; first += kTogether * kStride) request(first);
    for (int tries = 0; !request_missing();) count_try(tries);
  }

  const std::byte* source;
  uint32_t target;
  int bytes;

 private:
  template <int kPieces, class Action>
  __device__ void each_piece(int first, const Action& action) const {
#pragma unroll
    for (int index = 0; index < kPieces; ++index) {
      if (index * kStride < bytes - first) action(index, first + index * kStride);
    }
  }

  // .cg reads the L2 cache, which all multiprocessors share.
  __device__ void request(int first) const {
    each_piece<kTogether>(first, [&](int, int at) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                   :
                   : "r"(target + at), "l"(source + at)
                   : "memory");
    });
  }

  // Returns whether everything had arrived.
  __device__ bool request_missing() const {
    asm volatile("cp.async.wait_all;" : : : "memory");
    bool complete = true;
#pragma unroll 1
    for (int first = 0; first < bytes; first += kTogether * kStride) {
      uint4 pieces[kTogether] = {};
      each_piece<kTogether>(
          first, [&](int index, int at) { pieces[index] = shared_at<uint4>(target + at); });
      if (!has_empty<T>(pieces)) continue;
      request(first);
      complete = false;
    }
    return complete;
  }
};

// A warp has kFragments side by side. The weights bound for registers are in shared memory when it
// is made.
template <class Math, int kFragments>
class FragmentMultiplier {
  static constexpr int kRegisterSlices = kRegisterFragments / kFragments;
  static constexpr int kChains = kFragments <= 2 ? 2 : 1;  // of dependent products, per fragment
  static constexpr bool kStreams = std::is_same_v<Math, ScalarF32>;
  using Chains = float4[kFragments][kChains];
  using Copy = ShareCopy<typename Math::Element>;

 public:
  __device__ explicit FragmentMultiplier(const Block& block)
      : FragmentMultiplier(block, block.tiling, Lane(block.tiling)) {}

  __device__ __forceinline__ void run() const {
    const int products = in_register(block_.products()),
              delay = in_register(block_.tiling.fetch_delay);
    const int lane_byte = threadIdx.x % 32 * sizeof(uint4);
    const uint32_t target = in_register(share_ + lane_byte);
    const int bytes = in_register(slices_ * slice_pitch_),
              lane_bytes = in_register(bytes - lane_byte);
    block_.await_cleared_ring();
#pragma unroll 1
    for (int product = 0; product < products; ++product) {
      const Copy copy{slots_.of(product), target, lane_bytes};
      await_sent(delay);
      if (bytes > Copy::kTogether * Copy::kStride) {
        copy.directly();
      } else if (bytes > Copy::kStride) {
        copy.template through_registers<Copy::kTogether>();
      } else {
        copy.template through_registers<1>();
      }
      __syncwarp();
      if (slices_ > 0) multiply();
      sync_block();
    }
  }

 private:
  __device__ FragmentMultiplier(const Block& block, const Tiling& tiling, const Lane& lane)
      : block_(block),
        slots_(block, lane.depth_warp * tiling.share_bytes + threadIdx.x % 32 * sizeof(uint4)) {
    const int slices = lane.depth_warp < tiling.depth_warps ? tiling.warp_slices : 0;
    const int held = min(slices, tiling.register_slices + tiling.shared_slices);
#pragma unroll
    for (int index = 0; index < kRegisterSlices * kFragments; ++index) {
      if (index < slices * kFragments)
        registers_[index] = shared_fragment(lane.weights + index * kFragmentBytes);
    }
    const int block_index = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    streamed_ =
        reinterpret_cast<uint4*>(block.launch.scratch + tiling.ring_bytes() +
                                 int64_t{block_index * kMultiplyingWarps + threadIdx.x / 32} *
                                     tiling.warp_streamed_bytes()) +
        threadIdx.x % 32;
    WeightsReader<Math>(block).read(
        kRegisterSlices, slices, [&](int index, const Fragment& weights) {
          const int past = index - tiling.shared_slices * kFragments;
          if (kStreams && past >= 0) return store_fragment(streamed_, past, weights);
          store_fragment(&shared_at<uint4>(lane.weights), index, weights);
        });

    const int operand_row = min(static_cast<int>(threadIdx.x) % 32 / 4, tiling.rows - 1);
    const int sums_row = threadIdx.x % 4 * 2;
    slices_ = in_register(slices);
    held_slices_ = in_register(held);
    weights_ = in_register(lane.weights);
    share_ = shared_address(tiling.shares_offset + threadIdx.x / 32 * tiling.share_bytes);
    operand_ = in_register(share_ + operand_row * kSliceBytes + threadIdx.x % 4 * 16);
    slice_pitch_ = in_register(tiling.rows * kSliceBytes);
    even_sums_ = in_register(block.partial_sum(lane.depth_warp, sums_row, lane.first_column));
    odd_sums_ = in_register(block.partial_sum(lane.depth_warp, sums_row + 1, lane.first_column));
    own_rows_ = in_register(tiling.rows - sums_row);
  }

  __device__ __forceinline__ void multiply() const {
    Chains chains = {};
    multiply_from_registers(chains);
    multiply_from_shared(chains);
    if constexpr (kStreams) multiply_from_global(chains);
    float4 sums[kFragments];
#pragma unroll
    for (int at = 0; at < kFragments; ++at) {
      const float4 a = chains[at][0], b = chains[at][kChains - 1];
      sums[at] = kChains == 1 ? a : float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
      Math::finish(sums[at]);
    }
    const auto store_row = [&](uint32_t address, float float4::* near, float float4::* far) {
#pragma unroll
      for (int at = 0; at < kFragments; ++at) {
        shared_at<float>(address + at * kFragmentColumns * 4) = sums[at].*near;
        shared_at<float>(address + (at * kFragmentColumns + 8) * 4) = sums[at].*far;
      }
    };
    if (own_rows_ > 0) store_row(even_sums_, &float4::x, &float4::z);
    if (own_rows_ > 1) store_row(odd_sums_, &float4::y, &float4::w);
  }

  __device__ static void add(float4 (&chains)[kChains], const Fragment& weights, uint4 operand) {
    Math::multiply_add(chains[0], weights.halves[0], {operand.x, operand.y});
    Math::multiply_add(chains[kChains - 1], weights.halves[1], {operand.z, operand.w});
  }

  __device__ uint4 operand_of(int slice) const {
    return shared_at<uint4>(operand_ + slice * slice_pitch_);
  }

  // Two slices of the operand are read at a time, to halve the waits.
  __device__ void multiply_from_registers(Chains& chains) const {
    uint4 pieces[2];
#pragma unroll
    for (int slice = 0; slice < kRegisterSlices; ++slice) {
      if (slice > 0 && slice >= slices_) break;
      if (slice % 2 == 0)
        pieces[0] = operand_of(slice), pieces[1] = operand_of(min(slice + 1, slices_ - 1));
#pragma unroll
      for (int at = 0; at < kFragments; ++at)
        add(chains[at], registers_[slice * kFragments + at], pieces[slice % 2]);
    }
  }

  __device__ void multiply_from_shared(Chains& chains) const {
    uint32_t weights = weights_;
    const uint32_t end = operand_ + held_slices_ * slice_pitch_;
#pragma unroll(kFragments == 1 || kStreams ? 2 : 1)
    for (uint32_t operand = operand_ + kRegisterSlices * slice_pitch_; operand < end;
         operand += slice_pitch_) {
      const uint4 piece = shared_at<uint4>(operand);
#pragma unroll
      for (int at = 0; at < kFragments; ++at, weights += kFragmentBytes)
        add(chains[at], shared_fragment(weights), piece);
    }
  }

  __device__ __forceinline__ void multiply_from_global(Chains& chains) const {
    constexpr int kTogether = 4 / kFragments;  // slices whose loads are in flight at once
    const uint4* from = streamed_;
#pragma unroll 1
    for (int slice = held_slices_; slice < slices_; slice += kTogether) {
      Fragment weights[kTogether * kFragments];
#pragma unroll
      for (int at = 0; at < kTogether * kFragments; ++at, from += kFragmentPieces) {
        if (slice + at / kFragments < slices_)
          weights[at] = {{__ldcg(from), __ldcg(from + kFragmentPieces / 2)}};
      }
#pragma unroll
      for (int at = 0; at < kTogether * kFragments; ++at) {
        if (slice + at / kFragments < slices_)
          add(chains[at % kFragments], weights[at], operand_of(slice + at / kFragments));
      }
    }
  }

  const Block& block_;
  Slots slots_;
  Fragment registers_[kRegisterSlices * kFragments];
  int slices_;       // 0 for a warp that has no share
  int held_slices_;  // in registers and shared memory
  uint4* streamed_;
  uint32_t weights_, share_, operand_;
  int slice_pitch_;
  uint32_t even_sums_, odd_sums_;
  int own_rows_;  // of the two whose sums this lane ends with
};

}  // namespace benchrnn::native::persistent
