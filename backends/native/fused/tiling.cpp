#include "tiling.hpp"

#include <algorithm>

#include "native/fitted.hpp"

namespace benchrnn::native::fused {
namespace {

constexpr int kFewestStages = 3;

int chunks_of(const Work& work, int channels, int columns) {
  if (channels == 0) return 0;
  return round_up(divide_up(channels * work.element_bytes, kChunkBytes), stage_chunks(columns));
}

// A projection has few columns, so its tiles are made small, to use most of the blocks.
bool divide_second(Tiling& tiling) {
  const Work& work = tiling.work;
  Product& second = tiling.second;
  second = work.second == Second::none ? Product{} : tiling.first;
  if (work.second == Second::none) return true;
  second.chunks = chunks_of(work, work.units, second.columns);
  if (work.second == Second::candidate) return true;
  const bool is_narrow = divide_up(work.state_channels, kGroupUnits) <= tiling.first.tiles;
  second.columns = is_narrow ? kGroupUnits : kGroupColumns;
  second.chunks = chunks_of(work, work.units, second.columns);
  second.column_tiles = divide_up(work.state_channels, second.columns);
  if (second.column_tiles > tiling.first.tiles) return false;
  second.rows = round_up(divide_up(tiling.first.rows, tiling.first.tiles / second.column_tiles), 8);
  second.tiles = second.column_tiles * divide_up(tiling.first.rows, second.rows);
  return true;
}

// A product reads 64 rows from a stage however few there are, so something must follow the stages.
bool place_shared_memory(Tiling& tiling, const Chip& chip, bool has_residents) {
  Product &first = tiling.first, &second = tiling.second;
  const int carried = tiling.warpgroups * kWarpgroupRows * (first.columns / kSlots) * 4;
  const int tables = 2 * kTableColumns * 4;
  const int barriers = ((2 * kMostStages) + 1) * 8;
  const auto resident_bytes = [&](const Product& product) {
    return has_residents ? product.chunks * product.chunk_bytes() : 0;
  };
  int room = chip.shared_bytes - carried - tables - barriers;
  tiling.has_residents = has_residents;
  tiling.stage_bytes = 0;
  for (const Product* product : {&first, &second}) {
    const int lines = product->rows + (has_residents ? 0 : product->columns);
    tiling.stage_bytes =
        std::max(tiling.stage_bytes, stage_chunks(product->columns) * lines * kChunkBytes);
    room -= resident_bytes(*product);
  }
  tiling.stages = std::min(kMostStages, room / tiling.stage_bytes);
  first.resident_offset = tiling.stages * tiling.stage_bytes;
  second.resident_offset = first.resident_offset + resident_bytes(first);
  tiling.carried_offset = second.resident_offset + resident_bytes(second);
  tiling.tables_offset = tiling.carried_offset + carried;
  tiling.barriers_offset = tiling.tables_offset + tables;
  tiling.shared_bytes = tiling.barriers_offset + barriers;
  return tiling.stages >= kFewestStages;
}

void place_scratch(Tiling& tiling) {
  const Work& work = tiling.work;
  const auto take = [&](int64_t bytes) {
    const int64_t offset = tiling.scratch_bytes;
    tiling.scratch_bytes += (bytes + 127) / 128 * 128;
    return offset;
  };
  tiling.scratch_bytes = 0;
  for (Product* product : {&tiling.first, &tiling.second}) {
    product->packed_offset =
        take(product->weights_bytes() + (int64_t{4} * product->column_tiles * product->columns));
  }
  const int line = kChunkBytes / work.element_bytes;
  tiling.state_pitch = round_up(work.state_channels, line);
  tiling.inner_pitch = work.second == Second::none ? 0 : round_up(work.units, line);
  tiling.states_offset = take(int64_t{2} * work.batch * tiling.state_pitch * work.element_bytes);
  tiling.inner_offset = take(int64_t{work.batch} * tiling.inner_pitch * work.element_bytes);
  tiling.counters_offset = take(int64_t{tiling.row_tiles} * kCounterBytes);
}

// Blocks wait for each other, so those of a launch must all be resident.
bool divide_batch(Tiling& tiling, const Chip& chip) {
  const int batch = tiling.work.batch, cluster = tiling.cluster_blocks;
  Product& first = tiling.first;
  const int most_row_tiles = chip.clusters.at(static_cast<size_t>(cluster)) / first.tiles * cluster;
  if (most_row_tiles == 0) return false;
  const int launches = divide_up(divide_up(batch, 2 * kWarpgroupRows), most_row_tiles);
  first.rows = round_up(divide_up(batch, launches * most_row_tiles), 8);
  tiling.row_tiles = divide_up(batch, first.rows);
  tiling.launch_row_tiles = std::min(most_row_tiles, tiling.row_tiles);
  tiling.warpgroups = divide_up(first.rows, kWarpgroupRows);
  return tiling.row_tiles % cluster == 0;
}

void add_pipelines(Tiling tiling, const Chip& chip, std::vector<Tiling>& all) {
  const Product& first = tiling.first;
  const int64_t block_weights = (first.weights_bytes() / first.tiles) +
                                (int64_t{tiling.second.chunks} * tiling.second.chunk_bytes());
  for (const bool has_residents : {false, true}) {
    if (has_residents && (block_weights > chip.shared_bytes || tiling.cluster_blocks > 1)) continue;
    if (!place_shared_memory(tiling, chip, has_residents)) continue;
    const int stages = (first.chunks - tiling.input_chunks) / stage_chunks(first.columns);
    const bool may_lead = tiling.warpgroups == 2 && tiling.work.second == Second::none;
    const int most_lead = may_lead ? std::min({3, stages - 1, tiling.stages - 1}) : 0;
    for (tiling.lead = 0; tiling.lead <= most_lead; ++tiling.lead) all.push_back(tiling);
  }
}

// The tensor cores' time mostly overlaps that of the block's share of the L2 cache's bandwidth.
double chunk_nanoseconds(const Tiling& tiling, const Product& product) {
  const int columns = tiling.has_residents ? 0 : product.columns;
  const double lines = product.rows + (columns * (tiling.cluster_blocks == 1 ? 1 : fitted(0.684)));
  const double bytes_per_nanosecond =
      std::min(fitted(114), fitted(19000) / (tiling.first.tiles * tiling.launch_row_tiles));
  const double multiply = fitted(0.911) * tiling.warpgroups * (product.columns + fitted(6.71));
  const double transfer = lines * kChunkBytes / bytes_per_nanosecond;
  return std::max(multiply, transfer) + (fitted(0.353) * std::min(multiply, transfer));
}

}  // namespace

std::vector<Tiling> tilings(const Work& work, const Chip& chip) {
  std::vector<Tiling> all;
  if (!chip.is_hopper || !chip.launches_cooperatively) return all;
  Tiling tiling{.work = work};
  Product& first = tiling.first;
  for (int groups = 1; groups <= std::min(kMostGroups, divide_up(work.units, kGroupUnits));
       ++groups) {
    first.columns = groups * kGroupColumns;
    tiling.input_chunks = chunks_of(work, work.input_channels, first.columns);
    first.chunks = tiling.input_chunks + chunks_of(work, work.state_channels, first.columns);
    first.tiles = first.column_tiles = divide_up(work.units, groups * kGroupUnits);
    const int most_blocks = work.second == Second::none ? 2 : 1;
    for (tiling.cluster_blocks = 1; tiling.cluster_blocks <= most_blocks; ++tiling.cluster_blocks) {
      if (!divide_batch(tiling, chip) || !divide_second(tiling)) continue;
      place_scratch(tiling);
      add_pipelines(tiling, chip, all);
    }
  }
  return all;
}

Tiling for_input(Tiling tiling, int input_channels) {
  const int chunks =
      std::min(tiling.input_chunks, chunks_of(tiling.work, input_channels, tiling.first.columns));
  tiling.first.chunks -= tiling.input_chunks - chunks;
  tiling.input_chunks = chunks;
  return tiling;
}

double start_nanoseconds(const Tiling& tiling) {
  return fitted(10900) + (fitted(0.000697) * static_cast<double>(tiling.first.weights_bytes()));
}

// The input's part of the product passes while the states are exchanged.
double step_nanoseconds(const Tiling& tiling) {
  const double exchange = fitted(1630);
  const Product &first = tiling.first, &second = tiling.second;
  const double chunk = chunk_nanoseconds(tiling, first);
  const double column = tiling.work.element_bytes == 2 ? fitted(8.43) : fitted(11.9);
  double step = std::max(exchange, tiling.input_chunks * chunk) +
                ((first.chunks - tiling.input_chunks) * chunk) + fitted(40) +
                (column * first.columns * std::max<double>(fitted(1.19), tiling.warpgroups));
  // A lead hides some of the cells, and leaves less of the input's part to hide the exchange.
  const double lead = tiling.lead * stage_chunks(first.columns) * chunk / 2;
  step += (fitted(0.343) * std::clamp(lead + exchange - (tiling.input_chunks * chunk), 0.0, lead)) -
          (fitted(1.22) * lead) + (fitted(0.304) * lead * tiling.lead / tiling.stages);
  if (second.chunks > 0)
    step += exchange + fitted(160) + (second.chunks * chunk_nanoseconds(tiling, second));
  const auto weights = static_cast<double>(first.weights_bytes());
  if (weights > 40e6)
    step = std::max(step, weights / fitted(2680));  // more than the L2 cache keeps
  return step * divide_up(tiling.row_tiles, tiling.launch_row_tiles);
}

}  // namespace benchrnn::native::fused
