#include "tiling.hpp"

#include <algorithm>
#include <bit>

#include "native/fitted.hpp"

namespace benchrnn::native::persistent {
namespace {

constexpr int kUnitsMultiple = 4;
constexpr int kMostStreamedFragments = 32;  // of a warp; more would not stay in the L2 cache
constexpr int kFewestRingSlots = 8, kMostRingSlots = 64;
constexpr int kFetchDelay = 140;  // the best on an H100, unless many blocks multiply vectors
constexpr int kSmallRingBytes = 2 << 20;

int warps(const Tiling& tiling) { return tiling.column_warps * tiling.depth_warps; }
int slices(const Recurrence& work) {
  return divide_up(work.depth() * operand_bytes(work.arithmetic), kSliceBytes);
}
int fragments(const Tiling& tiling) {
  return divide_up(tiling.block_units * tiling.work.sums_per_unit(), kFragmentColumns);
}

// Blocks wait for each other, so all must be resident: at most one for each multiprocessor.
bool divide_batch(Tiling& tiling, const Chip& chip, int most_rows) {
  const Recurrence& work = tiling.work;
  tiling.blocks = divide_up(work.units, tiling.block_units);
  const int most_groups = chip.multiprocessors / (tiling.blocks * work.directions);
  if (most_groups == 0) return false;
  tiling.rows = divide_up(work.batch, most_groups);
  tiling.groups = divide_up(work.batch, tiling.rows);
  return tiling.rows <= most_rows && tiling.rows * tiling.block_units <= kMostUpdatingThreads;
}

// Returns their bytes. The padding keeps neighbouring rows in different banks.
int size_sums(Tiling& tiling) {
  tiling.sums_pitch = (fragments(tiling) * kFragmentColumns) + 4;
  return tiling.depth_warps * tiling.rows * tiling.sums_pitch * 4;
}

// A warp's share of a row is whole lines of the L2 cache, since each line costs a request.
bool divide_vectors(Tiling& tiling) {
  const Recurrence& work = tiling.work;
  tiling.column_warps = 1;
  tiling.depth_warps = kMultiplyingWarps;
  tiling.warp_slices = round_up(divide_up(slices(work), kMultiplyingWarps), 2);
  tiling.register_slices = tiling.warp_slices;
  tiling.run_bytes = tiling.warp_slices * kSliceBytes;
  tiling.share_bytes = tiling.rows * tiling.run_bytes;
  tiling.shared_bytes = size_sums(tiling);
  tiling.fetch_delay = std::max(kFetchDelay, 3 * tiling.blocks);
  return tiling.column_sets() <= 4 &&
         work.depth() <= kMultiplyingWarps * tiling.depth_lanes() * kVectorTerms;
}

bool divide_fragments(Tiling& tiling) {
  tiling.column_warps = divide_up(fragments(tiling), tiling.warp_fragments);
  if (fragments(tiling) % tiling.warp_fragments != 0 || tiling.column_warps > kMultiplyingWarps)
    return false;
  tiling.warp_slices = divide_up(slices(tiling.work), kMultiplyingWarps / tiling.column_warps);
  tiling.depth_warps =
      static_cast<int>(std::bit_ceil<unsigned>(divide_up(slices(tiling.work), tiling.warp_slices)));
  tiling.run_bytes = kSliceBytes;
  tiling.share_bytes = tiling.warp_slices * tiling.rows * kSliceBytes;
  return true;
}

bool place_fragments(Tiling& tiling, const Chip& chip) {
  const int shares = warps(tiling) * tiling.share_bytes, sums = size_sums(tiling);
  const int slice_bytes = warps(tiling) * tiling.warp_fragments * kFragmentBytes;
  const int room = (chip.shared_bytes - shares - sums) / slice_bytes;
  tiling.register_slices = std::min(tiling.warp_slices, kRegisterFragments / tiling.warp_fragments);
  tiling.shared_slices = std::min(tiling.warp_slices - tiling.register_slices, room);
  const int held = std::max(tiling.register_slices, tiling.shared_slices);
  tiling.weights_pitch = held * tiling.warp_fragments;
  tiling.shares_offset = held * slice_bytes;
  tiling.sums_offset = tiling.shares_offset + shares;
  tiling.shared_bytes = tiling.sums_offset + sums;
  const bool may_stream = tiling.work.arithmetic == Arithmetic::scalar_f32;
  return tiling.register_slices <= room && tiling.streamed_slices() * tiling.warp_fragments <=
                                               (may_stream ? kMostStreamedFragments : 0);
}

// A longer ring needs fewer fences.
Tiling with_ring(Tiling tiling) {
  tiling.ring_slots = kMostRingSlots;
  while (tiling.ring_slots > kFewestRingSlots && tiling.ring_bytes() > kSmallRingBytes)
    tiling.ring_slots /= 2;
  return tiling;
}

double fragments_nanoseconds(const Tiling& tiling) {
  const Arithmetic arithmetic = tiling.work.arithmetic;
  double fragment = arithmetic == Arithmetic::scalar_f32 ? fitted(3.47) : fitted(6.54);
  if (arithmetic == Arithmetic::split_tf32) fragment = fitted(28);
  const int across = warps(tiling) * tiling.warp_fragments;
  const double issue =
      fitted(19.4) + (divide_up(warps(tiling), 4) * tiling.warp_fragments * fragment);
  return fitted(635) + (tiling.warp_slices * issue) +
         (tiling.shared_slices * (fitted(5.38) + (fitted(2.65) * across))) +
         (tiling.streamed_slices() * (fitted(4.82) + (fitted(13) * across))) +
         (fitted(0.0216) * tiling.rows * tiling.block_units) +
         (fitted(0.0223) * tiling.column_warps * tiling.operand_bytes());
}

double vectors_nanoseconds(const Tiling& tiling) {
  const double terms = 1.0 * tiling.work.depth() / tiling.depth_lanes();
  return fitted(337) + (operand_bytes(tiling.work.arithmetic) == 4 ? fitted(16.4) : 0) +
         (tiling.rows *
          (fitted(236) + (fitted(2.27) * terms) + (fitted(0.0369) * tiling.run_bytes)));
}

}  // namespace

std::vector<Tiling> tilings(const Recurrence& work, const Chip& chip) {
  std::vector<Tiling> all;
  if (!chip.launches_cooperatively) return all;
  const bool is_scalar = work.arithmetic == Arithmetic::scalar_f32;
  for (const int units : {kVectorUnits, 2 * kVectorUnits}) {
    Tiling tiling{.work = work, .is_vector = true, .block_units = units};
    const bool may_be_vector = is_scalar || operand_bytes(work.arithmetic) == 2;
    if (may_be_vector && divide_batch(tiling, chip, 32 / units) && divide_vectors(tiling))
      all.push_back(with_ring(tiling));
  }
  Tiling tiling{.work = work, .fetch_delay = kFetchDelay};
  for (int units = kUnitsMultiple; units <= (is_scalar ? 32 : kMostUpdatingThreads);
       units += kUnitsMultiple) {
    if (divide_up(work.units, units) == tiling.blocks) continue;
    tiling.block_units = units;
    if (!divide_batch(tiling, chip, is_scalar ? 1 : kMostTileRows)) continue;
    for (int fragments = 1; fragments <= kMostWarpFragments; ++fragments) {
      tiling.warp_fragments = fragments;
      if (divide_fragments(tiling) && place_fragments(tiling, chip))
        all.push_back(with_ring(tiling));
    }
  }
  return all;
}

double start_nanoseconds(const Tiling& tiling) {
  const int slices = warps(tiling) * tiling.warp_slices;
  if (tiling.is_vector) return fitted(5330) + (fitted(0.876) * slices);
  return fitted(3940) + (fitted(45.8) * slices * tiling.warp_fragments);
}

// Nothing overlaps: a step is the exchange, the product and the cell, one after the other.
double step_nanoseconds(const Tiling& tiling) {
  return tiling.work.products *
         ((fitted(1.66) * tiling.blocks) +
          (tiling.is_vector ? vectors_nanoseconds(tiling) : fragments_nanoseconds(tiling)));
}

}  // namespace benchrnn::native::persistent
