// The multiplying warps: they hold the weights, and turn each tile of operands into partial sums.
// They know nothing of cells.
#pragma once

#include "native/persistent/slots.cuh"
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
    operand_offset_ = keep(operand_row * kSliceBytes + threadIdx.x % 4 * 16);
    slice_pitch_ = keep(tiling.tile_rows * kSliceBytes);
    even_sums_ = keep(block.partial_sum(lane.depth_warp, sums_row, lane.first_column));
    odd_sums_ = keep(block.partial_sum(lane.depth_warp, sums_row + 1, lane.first_column));
    own_rows_ = keep(slices > 0 ? tiling.tile_rows - sums_row : 0);
  }

  __device__ void multiply(uint32_t stage, float4 (&sums)[kFragments]) const {
    sums[0] = {};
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

  // Two slices of the operand are read at a time, to halve the waits.
  __device__ void multiply_resident(uint32_t operand, float4 (&chains)[kFragments][kChains]) const {
    uint4 pieces[2];
#pragma unroll
    for (int slice = 0; slice < kResidentSlices; ++slice) {
      if (slice > 0 && slice >= slices_) break;
      if (slice % 2 == 0) {
        pieces[0] = shared_at<uint4>(operand + slice * slice_pitch_);
        pieces[1] = shared_at<uint4>(operand + min(slice + 1, slices_ - 1) * slice_pitch_);
      }
#pragma unroll
      for (int at = 0; at < kFragments; ++at) {
        add(chains[at], resident_[slice * kFragments + at], pieces[slice % 2]);
      }
    }
  }

  __device__ void multiply_shared(uint32_t operand, float4 (&chains)[kFragments][kChains]) const {
    uint32_t weights = weights_;
    const uint32_t end = operand + slices_ * slice_pitch_;
#pragma unroll(kFragments == 1 ? 2 : 1)
    for (operand += kResidentSlices * slice_pitch_; operand < end; operand += slice_pitch_) {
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
  int slice_pitch_;
  uint32_t even_sums_, odd_sums_;
  int own_rows_;  // of the two whose sums this lane ends with
};

template <class Math, int kFragments>
class Multiplier {
  using Own = Parcel<typename Math::Element>;

 public:
  __device__ explicit Multiplier(const Block& block) : Multiplier(block, Lane(block.tiling)) {}

  __device__ void run() const {
    block_.await_open_ring();
    meet_at<Barrier::started>();
#pragma unroll 1
    for (int tile = 0; block_.launch.pass == BENCHRNN_BACKWARD && tile < block_.tiling.tiles;
         ++tile) {
      meet_at<Barrier::sums_taken>();
      meet_at<Barrier::sums_ready>();
    }
    block_.tiling.tiles == 1 ? run_one_tile() : run_tiles();
    meet_at<Barrier::sums_taken>();
  }

 private:
  // Alone, the warps read their shares where the updating warps put them.
  __device__ Multiplier(const Block& block, const Lane& lane)
      : block_(block),
        product_(block),
        slots_(block, lane.depth_warp * block.tiling.share_bytes + lane_byte()),
        stage_(keep(shared_address(block.tiling.stages_offset) +
                    (block.is_alone() ? lane.depth_warp : threadIdx.x / 32 * block.tiling.stages) *
                        block.tiling.share_bytes)),
        lane_stage_(keep(stage_ + lane_byte())),
        lane_bytes_(keep(fetched_bytes(lane) - lane_byte())) {}

  __device__ static int lane_byte() { return threadIdx.x % 32 * sizeof(uint4); }
  __device__ int fetched_bytes(const Lane& lane) const {
    const bool fetches = !block_.is_alone() && lane.depth_warp < block_.tiling.depth_warps;
    return fetches ? block_.tiling.share_bytes : 0;
  }

  __device__ Own parcel(int step, int offset, int stage) const {
    return {slots_.at(step, offset), lane_stage_ + stage, lane_bytes_};
  }

  // Nothing overlaps, so latency is all.
  __device__ void run_one_tile() const {
    const int steps = keep(block_.products());
    const int bytes = keep(fetched_bytes(Lane(block_.tiling)));
    for (int step = 0; step < steps; ++step) {
      const Own own = parcel(step, 0, 0);
      meet_at<Barrier::sums_taken>();
      if (bytes > Own::kBatch * Own::kStride) {
        own.request();
        own.await();
      } else if (bytes > Own::kStride) {
        own.template poll<Own::kBatch>();
      } else if (bytes > 0) {
        own.template poll<1>();
      }
      float4 sums[kFragments];
      product_.multiply(stage_, sums);
      product_.store(sums);
      meet_at<Barrier::sums_ready>();
    }
  }

  // A tile is multiplied while the one before is updated and, with two stages, the next travels.
  __device__ void run_tiles() const {
    const Tiling& tiling = block_.tiling;
    const int steps = keep(block_.products());
    const int second_stage =
        keep(tiling.stages == 2 && !block_.is_alone() ? tiling.share_bytes : 0);
    parcel(0, 0, 0).request();
    for (int step = 0, offset = 0, stage = 0; step < steps;) {
      const bool wraps = offset + tiling.tile_bytes == slots_.bytes();
      const int next_step = step + wraps, next_offset = wraps ? 0 : offset + tiling.tile_bytes;
      const Own next = parcel(next_step, next_offset, second_stage - stage);
      Own::accept();
      if (second_stage != 0 && next_step < steps) next.request();
      float4 sums[kFragments];
      multiply_when_complete(parcel(step, offset, stage),
                             stage_ + (block_.is_alone() ? offset : stage), sums);
      const bool expects_sent = second_stage == 0 && tiling.tiles > 2;
      if (expects_sent && next_step < steps) next.request();
      meet_at<Barrier::sums_taken>();
      if (second_stage == 0 && !expects_sent && next_step < steps) next.request();
      product_.store(sums);
      meet_at<Barrier::sums_ready>();
      step = next_step, offset = next_offset, stage = second_stage - stage;
    }
  }

  // With more than two tiles, a tile was sent long ago. An empty place is a NaN and would show in
  // the sums, so the tile is inspected only if they hold one.
  __device__ void multiply_when_complete(const Own& own, uint32_t stage,
                                         float4 (&sums)[kFragments]) const {
#pragma unroll 1
    for (bool inspects = block_.tiling.tiles <= 2;; inspects = true) {
      if (inspects) own.await();
      product_.multiply(stage, sums);
      const bool suspect = __any_sync(~0U, isnan(sums[0].x + sums[0].y));
      if (inspects || !suspect) return;
    }
  }

  const Block& block_;
  WarpProduct<Math, kFragments> product_;

  Slots slots_;
  uint32_t stage_;
  uint32_t lane_stage_;
  int lane_bytes_;
};

}  // namespace benchrnn::native
