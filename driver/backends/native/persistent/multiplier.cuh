// The multiplying warps: they hold the weights, and turn each tile of operands into partial sums.
// They know nothing of cells.
#pragma once

#include "native/persistent/ring.cuh"
#include "native/persistent/weights.cuh"

namespace benchrnn::native {

// A warp's share of the product.
template <class Math, int kFragments>
class WarpProduct {
  static constexpr int kResidentSlices = kRegisterFragments / kFragments;
  static constexpr int kChains = kFragments <= 2 ? 2 : 1;  // of dependent products, per fragment

 public:
  __device__ explicit WarpProduct(const Block& block) {
    const Tiling& tiling = block.tiling;
    const Lane lane(tiling);
    const int slices = lane.depth_warp < tiling.depth_warps ? tiling.warp_slices : 0;
    const WeightsReader<Math> reader(block, lane);
    reader.read(0, min(slices, kResidentSlices));
#pragma unroll
    for (int index = 0; index < kResidentSlices * kFragments; ++index) {
      if (index < slices * kFragments)
        resident_[index] = shared_fragment(lane.weights + index * kFragmentBytes);
    }
    reader.read(kResidentSlices, slices);

    const int operand_row = min(static_cast<int>(threadIdx.x) % 32 / 4, tiling.tile_rows - 1);
    const int sums_row = threadIdx.x % 4 * 2;
    slices_ = keep(slices);
    weights_ = keep(lane.weights);
    operand_offset_ = keep(operand_row * tiling.operand_pitch + lane.first_byte);
    even_sums_ = keep(block.partial_sum(lane.depth_warp, sums_row, lane.first_column));
    odd_sums_ = keep(block.partial_sum(lane.depth_warp, sums_row + 1, lane.first_column));
    own_rows_ = keep(slices > 0 ? tiling.tile_rows - sums_row : 0);
  }

  __device__ void multiply(uint32_t stage, float4 (&sums)[kFragments]) const {
    if (slices_ == 0) return;
    const uint32_t operand = stage + operand_offset_;
    float4 chains[kFragments][kChains] = {};
    multiply_resident(operand, chains);
    multiply_shared(operand, chains);
#pragma unroll
    for (int at = 0; at < kFragments; ++at) {
      const float4 a = chains[at][0], b = chains[at][kChains - 1];
      sums[at] = kChains == 1 ? a : float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
      Math::finish(sums[at]);
    }
  }

  __device__ void store(const float4 (&sums)[kFragments]) const {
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

 private:
  __device__ static void add(float4 (&chains)[kChains], const Fragment& weights, uint4 operand) {
    Math::multiply_add(chains[0], weights.halves[0], {operand.x, operand.y});
    Math::multiply_add(chains[kChains - 1], weights.halves[1], {operand.z, operand.w});
  }

  // Two slices of the operand are read at a time, to halve the waits. The second may lie
  // past the warp's share, but not past shared memory.
  __device__ void multiply_resident(uint32_t operand, float4 (&chains)[kFragments][kChains]) const {
    uint4 pieces[2];
#pragma unroll
    for (int slice = 0; slice < kResidentSlices; ++slice) {
      if (slice > 0 && slice >= slices_) break;
      if (slice % 2 == 0) {
        pieces[0] = shared_at<uint4>(operand + slice * kSliceBytes);
        pieces[1] = shared_at<uint4>(operand + (slice + 1) * kSliceBytes);
      }
#pragma unroll
      for (int at = 0; at < kFragments; ++at) {
        add(chains[at], resident_[slice * kFragments + at], pieces[slice % 2]);
      }
    }
  }

  __device__ void multiply_shared(uint32_t operand, float4 (&chains)[kFragments][kChains]) const {
    uint32_t weights = weights_;
    const uint32_t end = operand + slices_ * kSliceBytes;
#pragma unroll(kFragments == 1 ? 2 : 1)
    for (operand += kResidentSlices * kSliceBytes; operand < end; operand += kSliceBytes) {
      const uint4 piece = shared_at<uint4>(operand);
#pragma unroll
      for (int at = 0; at < kFragments; ++at, weights += kFragmentBytes) {
        add(chains[at], shared_fragment(weights), piece);
      }
    }
  }

  Fragment resident_[kResidentSlices * kFragments];
  int slices_;
  uint32_t weights_;
  uint32_t operand_offset_;
  uint32_t even_sums_, odd_sums_;
  int own_rows_;  // of the two whose sums this lane ends with
};

template <class Math, int kFragments>
class Multiplier {
  using Own = Parcel<typename Math::Element>;

 public:
  __device__ explicit Multiplier(const Block& block)
      : block_(block),
        product_(block),
        slots_(block, threadIdx.x * sizeof(uint4)),
        own_byte_(keep(threadIdx.x * 16)),
        first_stage_(keep(Block::shared(block.tiling.stages_offset))),
        tile_bytes_(keep(block.tiling.tile_rows * block.tiling.operand_pitch)) {}

  __device__ void run() const {
    barriers_.wait<Barrier::started>();
    for (int tile = 0; block_.launch.pass == BENCHRNN_BACKWARD && tile < block_.tiling.tiles;
         ++tile) {
      barriers_.wait<Barrier::sums_taken>();
      barriers_.arrive<Barrier::sums_ready>();
    }
    block_.tiling.tiles == 1 ? run_one_tile() : run_tiles();
    barriers_.wait<Barrier::sums_taken>();
  }

 private:
  // Nothing overlaps, so latency is all.
  __device__ void run_one_tile() const {
    const int steps = keep(block_.sweep.steps);
    // Without the last row's padding, which may be all that needs another piece.
    const int padding =
        block_.tiling.depth_warps * block_.tiling.warp_slices % 2 == 0 ? kSliceBytes : 0;
    const int bytes = keep(block_.is_alone() ? 0 : slots_.bytes() - padding);
    for (int step = 0; step < steps; ++step) {
      const Own parcel{slots_.at(step, 0), first_stage_ + own_byte_, bytes - own_byte_};
      barriers_.wait<Barrier::sums_taken>();
      if (bytes > 0) {
        if (bytes <= Own::kStride) {
          parcel.template poll<1>();
        } else if (bytes <= Own::kBatch * Own::kStride) {
          parcel.template poll<Own::kBatch>();
        } else {
          parcel.request();
          parcel.await();
        }
        barriers_.wait<Barrier::operand_ready>();
      }
      float4 sums[kFragments];
      product_.multiply(first_stage_, sums);
      product_.store(sums);
      barriers_.arrive<Barrier::sums_ready>();
    }
  }

  // A tile is multiplied while the one before is updated and, with two stages, the next travels.
  __device__ void run_tiles() const {
    const int steps = keep(block_.sweep.steps);
    const int end = keep(block_.tiling.tiles * tile_bytes_);
    const int second_stage = keep(block_.tiling.stages == 2 ? tile_bytes_ : 0);
    int stage = 0;
    if (!block_.is_alone()) parcel(0, 0, stage).request();
    for (int step = 0, offset = 0; step < steps;) {
      const bool wraps = offset + tile_bytes_ == end;
      const int next_step = step + wraps, next_offset = wraps ? 0 : offset + tile_bytes_;
      const bool expects_more = !block_.is_alone() && next_step < steps;
      if (!block_.is_alone()) {
        parcel(step, offset, stage).await();
        barriers_.wait<Barrier::operand_ready>();
      }
      const int next_stage = second_stage - stage;
      if (expects_more && second_stage != 0) parcel(next_step, next_offset, next_stage).request();
      float4 sums[kFragments];
      product_.multiply(first_stage_ + (block_.is_alone() ? offset : stage), sums);
      barriers_.wait<Barrier::sums_taken>();
      product_.store(sums);
      barriers_.arrive<Barrier::sums_ready>();
      if (expects_more && second_stage == 0) parcel(next_step, next_offset, next_stage).request();
      step = next_step, offset = next_offset, stage = next_stage;
    }
  }

  __device__ Own parcel(int step, int offset, int stage) const {
    return {slots_.at(step, offset), first_stage_ + stage + own_byte_,
            min(tile_bytes_, slots_.bytes() - offset) - own_byte_};
  }

  const Block& block_;
  WarpProduct<Math, kFragments> product_;
  Barriers barriers_;
  Slots slots_;
  int own_byte_;
  uint32_t first_stage_;
  int tile_bytes_;
};

}  // namespace benchrnn::native
