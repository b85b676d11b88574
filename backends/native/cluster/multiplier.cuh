// The multiplying warps: they hold the weights, and turn each tile's operand into partial sums.
// They know nothing of cells.
#pragma once

#include "native/arithmetic.cuh"
#include "native/cluster/block.cuh"
#include "native/track.cuh"

namespace benchrnn::native::cluster {

// A warp has kFragments side by side, and the first kResident slices of each in registers.
template <class Math, int kFragments, int kResident>
class Multiplier {
  static constexpr bool kIsSplit = std::is_same_v<Math, SplitTf32>;
  static constexpr bool kMayHaveMore =
      resident_slices(kResident + 1, kFragments, kIsSplit) == kResident;
  // Independent sums for each fragment, which hide a product's latency. Split products need none.
  static constexpr int kChains = kIsSplit || kFragments > 2
                                     ? 1
                                     : (kFragments == 1 && kResident > 4 ? 4 : 2);
  using Sums = float4[kFragments][kChains];

 public:
  __device__ explicit Multiplier(const Block& block) : block_(block) {
    const Tiling& tiling = block.tiling;
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
    const int depth_warp = warp / tiling.column_warps;
    read_weights(warp, lane);
    operand_ =
        in_register(kBarrierBytes + min(lane / 4, tiling.tile_rows - 1) * tiling.operand_pitch +
                    depth_warp * tiling.warp_slices * kSliceBytes + lane % 4 * 16);

    const int fragment = warp % tiling.column_warps * kFragments;
    const int own_fragments = tiling.block_units / kFragmentColumns;
    first_owner_ = uniform(is_sending() ? fragment / own_fragments : 0);
    first_byte_ = uniform((fragment - first_owner_ * own_fragments) * tiling.fragment_pitch);
    const int partial = (is_sending() ? blockIdx.x * tiling.depth_warps : 0) + depth_warp;
    const int row = lane % 4 * 2;
    sums_ = in_register(tiling.sums_offset + row * tiling.sums_pitch + partial * kPartialBytes +
                        lane / 4 * 8);
    own_rows_ = in_register(tiling.tile_rows - row);
    const int expected = tiling.partials * tiling.tile_rows * tiling.block_units * 4;
    expected_ = in_register(is_sending() && threadIdx.x == 0 ? expected : 0);
  }

  __device__ void run() const {
    const Tiling& tiling = block_.tiling;
    const uint32_t first = uniform(shared_address(0));
    const uint32_t last = first + (tiling.tiles - 1) * tiling.region_bytes;
    const int products = uniform(block_.turns() + (tiling.work.pass == BENCHRNN_BACKWARD));
    uint32_t region = first;
    int product = 0;
#pragma unroll 1
    do {
      const uint32_t operand = region + operand_ + (product & 1) * tiling.odd_operand;
      const uint32_t even = region + sums_ + (product & 1) * tiling.odd_sums;
      const Mbarrier barrier = sums_barrier(region, product);
      Sums sums = {};
      operand_barrier(region, product).wait(parity_of(product));
      multiply(operand, sums);
      add_chains(sums);
      is_sending() ? send_sums(sums, even, barrier) : store_sums(sums, even + first_byte_);
      barrier.arrive(expected_);
      product += region == last;
      region = region == last ? first : region + tiling.region_bytes;
    } while (product < products);
  }

 private:
  __device__ bool is_sending() const { return block_.tiling.odd_sums != 0; }

  // A lane reads back from shared memory only what it has put there.
  __device__ void read_weights(int warp, int lane) {
    constexpr int kHalf = kFragmentBytes / 2 / sizeof(uint4);
    const Tiling& tiling = block_.tiling;
    const int index = (blockIdx.z * gridDim.x + blockIdx.x) * tiling.multiplying_warps() + warp;
    const uint4* packed =
        reinterpret_cast<const uint4*>(block_.launch.packed_weights + index * tiling.warp_bytes()) +
        lane;
    const int shared_bytes =
        kMayHaveMore ? (tiling.warp_slices - kResident) * kFragments * kFragmentBytes : 0;
    weights_ = shared_address(tiling.tiles * tiling.region_bytes + warp * shared_bytes + lane * 16);
#pragma unroll 1
    for (int byte = 0; byte < shared_bytes; byte += kFragmentBytes / 2) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                   :
                   : "r"(weights_ + byte),
                     "l"(packed + kResident * kFragments * 2 * kHalf + byte / 16)
                   : "memory");
    }
#pragma unroll
    for (int at = 0; at < kResident * kFragments; ++at, packed += 2 * kHalf)
      resident_[at] = {{__ldcg(packed), __ldcg(packed + kHalf)}};
    asm volatile("cp.async.wait_all;" : : : "memory");
  }

  __device__ static void add(float4 (&chains)[kChains], int slice, const Fragment& weights,
                             uint4 operand) {
    Math::multiply_add(chains[2 * slice % kChains], weights.halves[0], {operand.x, operand.y});
    Math::multiply_add(chains[(2 * slice + 1) % kChains], weights.halves[1],
                       {operand.z, operand.w});
  }

  __device__ void multiply(uint32_t operand, Sums& sums) const {
#pragma unroll
    for (int slice = 0; slice < kResident; ++slice) {
      const uint4 piece = shared_at<uint4>(operand + slice * kSliceBytes);
#pragma unroll
      for (int at = 0; at < kFragments; ++at)
        add(sums[at], slice, resident_[slice * kFragments + at], piece);
    }
    uint32_t weights = weights_;
#pragma unroll(kFragments <= 2 ? 2 : 1)
    for (int slice = kResident; kMayHaveMore && slice < block_.tiling.warp_slices; ++slice) {
      const uint4 piece = shared_at<uint4>(operand + slice * kSliceBytes);
#pragma unroll
      for (int at = 0; at < kFragments; ++at, weights += kFragmentBytes)
        add(sums[at], 0, shared_fragment(weights), piece);
    }
  }

  __device__ static void add_chains(Sums& sums) {
#pragma unroll
    for (auto& chains : sums) {
#pragma unroll
      for (int distance = kChains / 2; distance > 0; distance /= 2) {
#pragma unroll
        for (int chain = 0; chain < distance; ++chain) {
          const float4 a = chains[chain], b = chains[chain + distance];
          chains[chain] = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
        }
      }
      Math::finish(chains[0]);
    }
  }

  // `even` is the lane's place in the first of its two rows.
  __device__ void store_sums(const Sums& sums, uint32_t even) const {
    const Tiling& tiling = block_.tiling;
#pragma unroll
    for (int at = 0; at < kFragments; ++at, even += tiling.fragment_pitch) {
      if (own_rows_ > 0) shared_at<float2>(even) = {sums[at][0].x, sums[at][0].z};
      if (own_rows_ > 1 && !std::is_same_v<Math, ScalarF32>)
        shared_at<float2>(even + tiling.sums_pitch) = {sums[at][0].y, sums[at][0].w};
    }
  }

  __device__ void send_sums(const Sums& sums, uint32_t even, Mbarrier barrier) const {
    const Tiling& tiling = block_.tiling;
    const auto send_row = [&](uint32_t row, float float4::* near, float float4::* far) {
      int owner = first_owner_, byte = first_byte_;
#pragma unroll
      for (int at = 0; at < kFragments; ++at) {
        send(owner, row + byte, barrier, float2{sums[at][0].*near, sums[at][0].*far});
        byte += tiling.fragment_pitch;
        if (byte + kRowPadding == tiling.sums_pitch) byte = 0, ++owner;
      }
    };
    if (own_rows_ > 0) send_row(even, &float4::x, &float4::z);
    if (own_rows_ > 1 && !std::is_same_v<Math, ScalarF32>)
      send_row(even + tiling.sums_pitch, &float4::y, &float4::w);
  }

  const Block& block_;
  Fragment resident_[kResident * kFragments];
  uint32_t weights_;
  int operand_, sums_;  // the lane's places in a region
  int own_rows_;        // of the two whose sums this lane ends with
  int first_owner_;     // the block that takes the warp's first sums
  int first_byte_;      // and where, in a row
  int expected_;        // bytes of sums, of which the lane tells the barrier
};

}  // namespace benchrnn::native::cluster
