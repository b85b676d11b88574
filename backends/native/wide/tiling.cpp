#include "tiling.hpp"

#include <algorithm>

#include "native/fitted.hpp"

namespace benchrnn::native::wide {
namespace {

constexpr int kFewestTileRows = 16;
constexpr int kMostWarpgroupRows = 64;  // a tile's rows times the warpgroup's panels
constexpr int kFewestStages = 3;
constexpr int kBytesInFlight = 48 << 10;  // that keep a block's path from the L2 cache busy
constexpr int kMostOperandBytes = 1 << 28;

bool is_forward(const Tiling& tiling) { return tiling.work.pass == BENCHRNN_FORWARD; }
bool is_split(const Tiling& tiling) { return tiling.work.arithmetic == Arithmetic::split_tf32; }
int warpgroup_panels(const Tiling& tiling) { return divide_up(tiling.panels, 2); }
int grid_blocks(const Tiling& tiling) {
  return tiling.work.directions * tiling.groups * tiling.clusters * tiling.blocks;
}

bool divide_product(Tiling& tiling) {
  const Recurrence& work = tiling.work;
  const int unit_columns = work.sums_per_unit();
  tiling.clusters = divide_up(work.units, tiling.panels * kPanelColumns / unit_columns);
  tiling.cluster_units = divide_up(work.units, tiling.clusters);
  tiling.columns = round_up(unit_columns * tiling.cluster_units, 2);
  const int chunks = divide_up(work.depth() * operand_bytes(work.arithmetic), kChunkBytes);
  tiling.chunks = divide_up(chunks, tiling.blocks);
  return divide_up(tiling.columns, kPanelColumns) == tiling.panels &&
         (tiling.blocks - 1) * tiling.chunks < chunks;
}

// Blocks wait for each other, so all must be resident.
bool divide_batch(Tiling& tiling, int resident_clusters) {
  const Recurrence& work = tiling.work;
  const int most_groups = resident_clusters / (work.directions * tiling.clusters);
  if (most_groups == 0) return false;
  const int tiles = divide_up(work.batch, tiling.tile_rows);
  tiling.tiles = divide_up(tiles, most_groups);
  tiling.groups = divide_up(tiles, tiling.tiles);
  tiling.block_pairs = divide_up(tiling.tile_rows / 2, tiling.blocks);
  tiling.turn_pairs = std::min(tiling.block_pairs, kMostUpdatingThreads / tiling.cluster_units);
  return tiling.tiles <= kMostTiles &&
         (tiling.tile_rows == kFewestTileRows || work.batch > tiling.tile_rows / 2);
}

// The padding of the sums keeps neighbouring pairs of rows in different banks.
bool place_shared_memory(Tiling& tiling, const Chip& chip) {
  Stages &operand = tiling.operand, &weights = tiling.weights, &sums = tiling.sums;
  operand.bytes = (is_split(tiling) ? 2 : 1) * tiling.tile_rows * kChunkBytes;
  weights.bytes = tiling.panels * kPanelBytes;
  tiling.sums_pitch = (tiling.panels * kPanelColumns * kSumBytes) + 32;
  sums.bytes = tiling.blocks * tiling.block_pairs * tiling.sums_pitch;
  sums.count = std::min(tiling.tiles, kMostSumsBuffers);
  const int carried =
      tiling.tiles * 2 * tiling.block_pairs * tiling.cluster_units * 8 * tiling.work.products;
  const int room = chip.shared_bytes - (sums.count * sums.bytes) - carried - (kBarriers * 8);
  const int most_stages = std::min(kMostStages, tiling.tiles * tiling.chunks);
  const auto stages_for = [&](int bytes, int stage_bytes) {
    return std::min(most_stages, std::max(kFewestStages, bytes / stage_bytes));
  };
  const auto chunks_beside = [&](int stages) {
    return (room - (stages * operand.bytes)) / weights.bytes;
  };
  int residents = tiling.chunks;
  weights.count = 0;
  if (chunks_beside(stages_for(kBytesInFlight / 2, operand.bytes)) < tiling.chunks) {
    weights.count = stages_for(kBytesInFlight, weights.bytes);
    residents = chunks_beside(stages_for(kBytesInFlight * 2 / 3, operand.bytes)) - weights.count;
    if (residents < 0) return false;
  }
  tiling.streamed_chunks = tiling.chunks - residents;
  operand.count =
      std::min(most_stages, (room - ((residents + weights.count) * weights.bytes)) / operand.bytes);
  operand.offset = 0;
  weights.offset = operand.count * operand.bytes;
  tiling.residents_offset = weights.offset + (weights.count * weights.bytes);
  sums.offset = tiling.residents_offset + (residents * weights.bytes);
  tiling.carried_offset = sums.offset + (sums.count * sums.bytes);
  tiling.barriers_offset = tiling.carried_offset + carried;
  tiling.shared_bytes = tiling.barriers_offset + (kBarriers * 8);
  return true;
}

bool place_scratch(Tiling& tiling) {
  const int64_t chunks = int64_t{tiling.blocks} * tiling.chunks;
  const int64_t tiles = int64_t{tiling.work.directions} * tiling.groups * tiling.tiles;
  const int64_t operands = 2 * tiles * chunks * tiling.operand.bytes;
  tiling.operands_offset = chunks * tiling.work.directions * tiling.clusters * tiling.weights.bytes;
  tiling.counters_offset = tiling.operands_offset + operands;
  tiling.scratch_bytes = tiling.counters_offset + (tiles * kCounterBytes);
  tiling.operand_bytes = static_cast<int>(chunks * tiling.operand.bytes);
  return operands <= kMostOperandBytes;
}

// One warpgroup's chain of waits, the tensor cores' time, or that of the reads from the L2 cache.
double multiply_nanoseconds(const Tiling& tiling) {
  const double rows = tiling.tile_rows * (is_split(tiling) ? 3 : 1);
  const double panels = warpgroup_panels(tiling);
  const double chain = is_split(tiling) ? panels * (fitted(127) + (fitted(0.475) * rows))
                                        : fitted(68.5) + (panels * fitted(10.6));
  const double tensor = tiling.panels * (fitted(23.9) + (fitted(0.618) * rows));
  const double streamed = 1.0 * tiling.streamed_chunks * tiling.weights.bytes;
  const double bytes = (1.0 * tiling.chunks * tiling.operand.bytes) + (fitted(1.42) * streamed);
  const double in_flight = tiling.operand.count * tiling.operand.bytes;
  return std::max({tiling.chunks * std::max(chain, tensor),
                   bytes * std::max(fitted(0.0047), grid_blocks(tiling) * fitted(0.0000447)),
                   tiling.chunks * tiling.operand.bytes / in_flight * fitted(128)}) +
         (fitted(0.00396) * bytes);
}

}  // namespace

std::vector<Tiling> tilings(const Recurrence& work, const Chip& chip) {
  std::vector<Tiling> all;
  if (!chip.launches_cooperatively) return all;
  Tiling tiling{.work = work, .blocks = 1};
  for (; tiling.blocks <= kMostBlocks; ++tiling.blocks) {
    const int resident_clusters = chip.clusters.at(static_cast<size_t>(tiling.blocks));
    for (tiling.panels = 1; tiling.panels <= kMostPanels; ++tiling.panels) {
      if (!divide_product(tiling)) continue;
      for (tiling.tile_rows = kFewestTileRows;
           tiling.tile_rows * warpgroup_panels(tiling) <= kMostWarpgroupRows;
           tiling.tile_rows *= 2) {
        if (divide_batch(tiling, resident_clusters) && place_shared_memory(tiling, chip) &&
            place_scratch(tiling)) {
          all.push_back(tiling);
        }
      }
    }
  }
  return all;
}

double start_nanoseconds(const Tiling& tiling) {
  return fitted(7110) + (fitted(0.000754) * static_cast<double>(tiling.operands_offset));
}

// One tile waits for each stage. Of several, one is multiplied while another is updated.
double step_nanoseconds(const Tiling& tiling) {
  const double sent = tiling.columns * tiling.tile_rows * 4;
  const double multiply = multiply_nanoseconds(tiling) + fitted(15.2) +
                          (sent * (tiling.blocks > 1 ? fitted(0.0341) : fitted(0.0299)));
  const double turn = (is_forward(tiling) ? fitted(287) : fitted(273)) +
                      (fitted(2.11) * tiling.turn_pairs * tiling.cluster_units) +
                      (fitted(32.5) * tiling.blocks);
  const double update = divide_up(tiling.block_pairs, tiling.turn_pairs) * turn;
  const double latency =
      fitted(1480) + (fitted(0.23) * tiling.clusters * tiling.blocks) + multiply + update;
  const double tile = std::max(multiply, update) + (fitted(0.227) * std::min(multiply, update));
  return tiling.work.products *
         (std::max(latency, tiling.tiles * tile) + (fitted(0.26) * (tiling.tiles - 1) * tile));
}

}  // namespace benchrnn::native::wide
