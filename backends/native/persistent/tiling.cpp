#include "tiling.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "native/fitted.hpp"

namespace benchrnn::native {
namespace {

constexpr int kFewestBlockUnits = 4;
constexpr int kMostTiles = 32;
constexpr int kFewestRingSlots = 8, kMostRingSlots = 64;
constexpr int kSmallRingBytes = 2 << 20;

bool divide_product(Tiling& tiling) {
  const Recurrence& recurrence = tiling.recurrence;
  const int fragments = divide_up(tiling.block_units * recurrence.sums_per_unit, kFragmentColumns);
  if (fragments % tiling.warp_fragments != 0) return false;
  tiling.column_warps = fragments / tiling.warp_fragments;
  if (tiling.column_warps > kMultiplyingWarps) return false;
  const int slices =
      divide_up(recurrence.depth * operand_bytes(recurrence.arithmetic), kSliceBytes);
  tiling.warp_slices = divide_up(slices, kMultiplyingWarps / tiling.column_warps);
  tiling.depth_warps =
      static_cast<int>(std::bit_ceil<unsigned>(divide_up(slices, tiling.warp_slices)));
  // The padding keeps neighbouring rows in different banks.
  tiling.sums_pitch = (fragments * kFragmentColumns) + 4;
  return true;
}

// Blocks that wait for each other must all be resident: at most one for each multiprocessor.
bool divide_batch(Tiling& tiling, const Chip& chip, int most_tile_rows) {
  const Recurrence& recurrence = tiling.recurrence;
  tiling.group_blocks = divide_up(recurrence.units, tiling.block_units);
  if (tiling.exchange == Exchange::block && tiling.group_blocks > 1) return false;
  if (tiling.exchange == Exchange::grid && !chip.launches_cooperatively) return false;
  const int most_groups = chip.multiprocessors / (tiling.group_blocks * recurrence.directions);
  if (most_groups == 0) return false;
  const int rows = divide_up(recurrence.batch, most_groups);
  tiling.tiles = divide_up(rows, most_tile_rows);
  const int tile_rows = divide_up(rows, tiling.tiles);
  tiling.turn_rows = std::min(tile_rows, kMostUpdatingThreads / tiling.block_units);
  tiling.tile_rows = divide_up(tile_rows, tiling.turn_rows) * tiling.turn_rows;
  tiling.groups = divide_up(recurrence.batch, tiling.tiles * tiling.tile_rows);
  tiling.updating_threads = divide_up(tiling.turn_rows * tiling.block_units, 32) * 32;
  return tiling.tiles <= kMostTiles;
}

int shared_slices(const Tiling& tiling) {
  return std::max(0, tiling.warp_slices - (kRegisterFragments / tiling.warp_fragments));
}

bool place_shared_memory(Tiling& tiling, const Chip& chip, int stages) {
  tiling.stages = stages;
  tiling.share_bytes = tiling.warp_slices * tiling.tile_rows * kSliceBytes;
  tiling.tile_bytes = tiling.depth_warps * tiling.share_bytes;
  const int copies = tiling.exchange == Exchange::block ? 1 : tiling.column_warps;
  const int resident_slices = tiling.warp_slices - shared_slices(tiling);
  tiling.weights_pitch = std::max(resident_slices, shared_slices(tiling)) * tiling.warp_fragments;
  tiling.stages_offset =
      tiling.column_warps * tiling.depth_warps * tiling.weights_pitch * kFragmentBytes;
  tiling.sums_offset = tiling.stages_offset + (stages * copies * tiling.tile_bytes);
  tiling.carried_offset =
      tiling.sums_offset + (tiling.depth_warps * tiling.tile_rows * tiling.sums_pitch * 4);
  tiling.shared_bytes =
      tiling.carried_offset +
      (tiling.tiles * tiling.tile_rows * tiling.block_units * 8 * tiling.recurrence.products);
  return tiling.shared_bytes <= chip.shared_bytes;
}

std::optional<Tiling> complete(Tiling tiling, const Chip& chip, int most_tile_rows) {
  if (!divide_product(tiling) || !divide_batch(tiling, chip, most_tile_rows)) return std::nullopt;
  // Of two tiles, the next is still being updated while one is multiplied.
  const int grid_stages = tiling.tiles > 2 ? 2 : 1;
  const int stages = tiling.exchange == Exchange::block ? tiling.tiles : grid_stages;
  if (!place_shared_memory(tiling, chip, stages) &&
      (tiling.exchange == Exchange::block || !place_shared_memory(tiling, chip, 1)))
    return std::nullopt;
  // A longer ring needs fewer fences.
  tiling.ring_slots = kMostRingSlots;
  while (tiling.ring_slots > kFewestRingSlots && ring_bytes(tiling) > kSmallRingBytes)
    tiling.ring_slots /= 2;
  return tiling;
}

double multiply_nanoseconds(const Tiling& tiling) {
  const Arithmetic arithmetic = tiling.recurrence.arithmetic;
  double for_each_fragment = arithmetic == Arithmetic::scalar_f32 ? 0 : fitted(1.21);
  if (arithmetic == Arithmetic::split_tf32) for_each_fragment = fitted(32.1);
  const int warps = tiling.column_warps * tiling.depth_warps;
  const double issue =
      fitted(17.5) + (divide_up(warps, 4) * tiling.warp_fragments * for_each_fragment);
  const double shared_read = fitted(5.97) + (fitted(3.21) * warps * tiling.warp_fragments);
  return fitted(41.9) + (tiling.warp_slices * issue) + (shared_slices(tiling) * shared_read);
}

}  // namespace

std::vector<Tiling> tilings(const Recurrence& recurrence, const Chip& chip) {
  std::vector<Tiling> all;
  const auto add = [&](const Tiling& start) {
    const bool scalar = recurrence.arithmetic == Arithmetic::scalar_f32;
    int last_rows = 0;
    for (int rows = scalar ? 1 : kMostTileRows; rows >= (scalar ? 1 : 2); rows /= 2) {
      const std::optional<Tiling> tiling = complete(start, chip, rows);
      if (!tiling || tiling->tile_rows == last_rows) continue;
      all.push_back(*tiling);
      last_rows = tiling->tile_rows;
    }
  };
  for (int units = kFewestBlockUnits; units <= kMostUpdatingThreads; units *= 2) {
    for (int fragments = 1; fragments <= kMostWarpFragments; ++fragments) {
      for (const Exchange exchange : {Exchange::block, Exchange::grid}) {
        Tiling start{};
        start.recurrence = recurrence;
        start.exchange = exchange;
        start.block_units = units;
        start.warp_fragments = fragments;
        add(start);
      }
    }
    if (units >= recurrence.units) break;
  }
  return all;
}

// One tile waits for its operand. Of several, each travels during the work on another.
double sweep_nanoseconds(const Tiling& tiling, int64_t steps) {
  const bool remote = tiling.exchange == Exchange::grid;
  const double bytes = remote ? tiling.column_warps * tiling.tile_bytes : 0;
  const double update = (fitted(320) + (fitted(0.251) * tiling.updating_threads)) *
                        divide_up(tiling.tile_rows, tiling.turn_rows);
  const double work = multiply_nanoseconds(tiling) + update;
  const double latency =
      work +
      (remote ? fitted(231) + (fitted(2.52) * tiling.group_blocks) + (fitted(0.019) * bytes) : 0);
  const double among_several =
      work + (remote
                  ? fitted(168) + (bytes * (tiling.stages == 2 ? fitted(0.00148) : fitted(0.00975)))
                  : 0);
  const int fragments =
      tiling.column_warps * tiling.depth_warps * tiling.warp_slices * tiling.warp_fragments;
  const double step = tiling.tiles == 1 ? latency : std::max(latency, tiling.tiles * among_several);
  return fitted(22000) + (fitted(38.2) * fragments) +
         (static_cast<double>(steps * tiling.recurrence.products) * step);
}

int64_t ring_bytes(const Tiling& tiling) {
  if (tiling.exchange == Exchange::block) return 0;
  return int64_t{tiling.ring_slots} * tiling.recurrence.directions * tiling.groups * tiling.tiles *
         tiling.tile_bytes;
}

}  // namespace benchrnn::native
