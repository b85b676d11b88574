#include "tiling.hpp"

#include <algorithm>

#include "native/fitted.hpp"

namespace benchrnn::native::cluster {
namespace {

constexpr int kMostTiles = 16;

bool is_forward(const Tiling& tiling) { return tiling.work.pass == BENCHRNN_FORWARD; }

int register_slices(const Tiling& tiling) {
  return resident_slices(tiling.warp_slices, tiling.warp_fragments,
                         tiling.work.arithmetic == Arithmetic::split_tf32);
}

int shared_slices(const Tiling& tiling) { return tiling.warp_slices - register_slices(tiling); }

bool divide_product(Tiling& tiling) {
  const Work& work = tiling.work;
  const int gate_columns = work.gates * tiling.block_units;
  const int units = tiling.blocks * tiling.block_units;
  const int columns = is_forward(tiling) ? gate_columns : units;
  const int depth = is_forward(tiling) ? units + work.input_channels : gate_columns;
  const int slices = divide_up(depth * operand_bytes(work.arithmetic), kSliceBytes);
  tiling.column_warps = divide_up(columns, tiling.warp_fragments * kFragmentColumns);
  tiling.warp_slices = divide_up(slices, tiling.depth_warps);
  tiling.warp_slices = std::max(tiling.warp_slices, register_slices(tiling));
  const int padded = tiling.column_warps * tiling.warp_fragments * kFragmentColumns;
  const bool sends_sums = !is_forward(tiling) && tiling.blocks > 1;
  if (sends_sums && padded != columns) return false;
  tiling.partials = tiling.depth_warps * (is_forward(tiling) ? 1 : tiling.blocks);
  return tiling.multiplying_warps() <= kMultiplyingWarps &&
         tiling.depth_warps / 2 * tiling.warp_slices < slices &&
         (tiling.warp_fragments - 1) * tiling.column_warps * kFragmentColumns < columns;
}

bool divide_batch(Tiling& tiling, int most_clusters, int most_tile_rows) {
  const Work& work = tiling.work;
  const int row_threads = tiling.block_units / tiling.thread_units;
  const int input_pieces = work.input_channels * operand_bytes(work.arithmetic) / 16;
  if (row_threads * most_tile_rows > kMostUpdatingThreads ||
      input_pieces > kInputPieces * row_threads) {
    return false;
  }
  const int rows = divide_up(work.batch, most_clusters);
  tiling.tiles = divide_up(rows, most_tile_rows);
  tiling.tile_rows = divide_up(rows, tiling.tiles);
  tiling.clusters = divide_up(work.batch, tiling.tiles * tiling.tile_rows);
  tiling.updating_threads = row_threads * tiling.tile_rows;
  return tiling.tiles <= (tiling.thread_units == 1 ? 1 : kMostTiles) &&
         tiling.tile_rows == most_tile_rows;
}

// Odd counts and padding keep neighbouring rows and fragments in different banks.
bool place_shared_memory(Tiling& tiling, const Chip& chip) {
  const Work& work = tiling.work;
  tiling.operand_pitch = ((tiling.depth_warps * tiling.warp_slices) | 1) * kSliceBytes;
  const int fragments = !is_forward(tiling) && tiling.blocks > 1
                            ? tiling.block_units / kFragmentColumns
                            : tiling.column_warps * tiling.warp_fragments;
  tiling.fragment_pitch =
      (std::max(tiling.partials, partials_together(tiling.thread_units, is_forward(tiling))) | 1) *
      kPartialBytes;
  tiling.sums_pitch = (fragments * tiling.fragment_pitch) + kRowPadding;
  const int operand = tiling.tile_rows * tiling.operand_pitch;
  const int sums = tiling.tile_rows * tiling.sums_pitch;
  const int carried_floats = work.products + 1;
  tiling.odd_operand = is_forward(tiling) ? operand : 0;
  tiling.odd_sums = !is_forward(tiling) && tiling.blocks > 1 ? sums : 0;
  tiling.sums_offset = kBarrierBytes + operand + tiling.odd_operand;
  tiling.carried_offset = tiling.sums_offset + sums + tiling.odd_sums;
  tiling.region_bytes = round_up(
      tiling.carried_offset + (carried_floats * tiling.tile_rows * tiling.block_units * 4), 128);
  tiling.shared_bytes =
      (tiling.tiles * tiling.region_bytes) +
      (tiling.multiplying_warps() * shared_slices(tiling) * tiling.warp_fragments * kFragmentBytes);
  return tiling.shared_bytes <= chip.shared_bytes;
}

void add_batch_divisions(Tiling tiling, int most_clusters, const Chip& chip,
                         std::vector<Tiling>& all) {
  const bool is_scalar = tiling.work.arithmetic == Arithmetic::scalar_f32;
  for (const int thread_units : {1, kWideUnits}) {
    if (thread_units > 1 && (!tiling.work.allows_wide_units || is_scalar)) continue;
    tiling.thread_units = thread_units;
    for (int rows = is_scalar ? 1 : kMostTileRows; rows > 0; --rows) {
      if (divide_batch(tiling, most_clusters, rows) && place_shared_memory(tiling, chip))
        all.push_back(tiling);
    }
  }
}

double multiply_nanoseconds(const Tiling& tiling) {
  const Arithmetic arithmetic = tiling.work.arithmetic;
  double fragment = arithmetic == Arithmetic::scalar_f32 ? fitted(1.61) : fitted(6.01);
  if (arithmetic == Arithmetic::split_tf32) fragment = fitted(47.5);
  const int warps = tiling.multiplying_warps(), fragments = tiling.warp_fragments;
  const double products = tiling.warp_slices * (fitted(11) + (fragments * fragment));
  const double shared_fragment = fitted(4.96);
  const double sending = !is_forward(tiling) && tiling.blocks > 1
                             ? (fitted(25.9) * fragments) + (fitted(1.54) * tiling.blocks)
                             : 0;
  return fitted(55.6) + (products * (warps > 4 ? fitted(1.08) : 1)) +
         (shared_fragment * shared_slices(tiling) * fragments * warps) + sending;
}

double update_nanoseconds(const Tiling& tiling) {
  struct Costs {
    double forward, backward, in_f32, with_two_warps_to_a_scheduler;
  };
  const Costs costs = tiling.thread_units == 1
                          ? Costs{fitted(188), fitted(118), fitted(49.5), fitted(15.9)}
                          : Costs{fitted(319), fitted(245), fitted(130), fitted(41.7)};
  const int bytes = operand_bytes(tiling.work.arithmetic);
  const int terms =
      tiling.partials * tiling.thread_units * (is_forward(tiling) ? tiling.work.gates : 1);
  const int piece_lanes = 16 / (bytes * tiling.thread_units);
  const int sends = (tiling.blocks + piece_lanes - 2) / piece_lanes;
  return (is_forward(tiling) ? costs.forward + (fitted(22.4) * sends) : costs.backward) +
         (bytes == 4 ? costs.in_f32 : 0) +
         (tiling.updating_threads > 128 ? costs.with_two_warps_to_a_scheduler : 0) +
         (fitted(6.63) * terms);
}

}  // namespace

std::vector<Tiling> tilings(const Work& work, const Chip& chip) {
  std::vector<Tiling> all;
  Tiling tiling{.work = work, .blocks = 1};
  for (; tiling.blocks <= kMostClusterBlocks; tiling.blocks *= 2) {
    const int clusters = chip.clusters.at(static_cast<size_t>(tiling.blocks));
    // States cross in pieces of 16 bytes, and sums in whole fragments.
    const int multiple = is_forward(tiling) || tiling.blocks == 1 ? 8 : kFragmentColumns;
    tiling.block_units = round_up(divide_up(work.units, tiling.blocks), multiple);
    const bool is_spread_thin = tiling.blocks / 2 * tiling.block_units >= work.units;
    for (int fragments = 1; fragments <= kMostWarpFragments; ++fragments) {
      for (int depth_warps = 1; depth_warps <= kMultiplyingWarps; depth_warps *= 2) {
        tiling.warp_fragments = fragments;
        tiling.depth_warps = depth_warps;
        if (clusters >= work.sweeps && !is_spread_thin && divide_product(tiling))
          add_batch_divisions(tiling, clusters / work.sweeps, chip, all);
      }
    }
  }
  return all;
}

double start_nanoseconds(const Tiling& tiling) {
  return fitted(6590) + (fitted(0.0306) * tiling.multiplying_warps() * tiling.warp_bytes());
}

// One tile waits for each stage. Of several, one is multiplied while another is updated.
double step_nanoseconds(const Tiling& tiling) {
  const Work& work = tiling.work;
  const double multiply = multiply_nanoseconds(tiling), update = update_nanoseconds(tiling);
  const int values = tiling.blocks > 1 ? tiling.blocks * tiling.block_units * tiling.tile_rows : 0;
  const double transfer =
      values * (is_forward(tiling) ? fitted(0.0264) * operand_bytes(work.arithmetic)
                                   : fitted(0.0294) * 4 * tiling.depth_warps);
  const double latency = multiply + update + transfer + (tiling.blocks > 1 ? fitted(21.9) : 0);
  const double tile = std::max(multiply, update + fitted(55.2)) +
                      (fitted(0.111) * std::min(multiply, update)) + transfer;
  return work.products * std::max(latency, tiling.tiles > 1 ? tiling.tiles * tile : 0);
}

}  // namespace benchrnn::native::cluster
