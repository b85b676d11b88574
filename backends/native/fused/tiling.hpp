// How the fused kernel divides a wide layer's forward pass. No CUDA is needed to include this.
//
// A block takes one tile of rows and units through all steps. It multiplies the rows' inputs and
// states by its weights on the warpgroup tensor cores, and applies the cell to the sums in its
// registers. The blocks of the same rows exchange states through the L2 cache. A projection, or a
// vanilla GRU's candidate, is a second product, whose operand is exchanged likewise.
#pragma once

#include <cstdint>
#include <vector>

#include "benchrnn/backend.h"
#include "native/chip.hpp"

namespace benchrnn::native::fused {

// The columns come in groups of 16 units by 4 slots: an LSTM's gates, or a GRU's u, r, and its
// candidate's input and recurrent terms.
constexpr int kGroupUnits = 16;
constexpr int kSlots = 4;
constexpr int kGroupColumns = kSlots * kGroupUnits;
constexpr int kMostGroups = 4;
constexpr int kWarpgroupRows = 64;
constexpr int kChunkBytes = 128;  // of depth
constexpr int kMostStages = 24;
constexpr int kTableColumns = (kMostGroups + 1) * kGroupColumns;
constexpr int kCounterBytes = 128;

// A stage of few columns holds several chunks, or the tensor cores would wait for the loop.
BENCHRNN_EVERYWHERE constexpr int stage_chunks(int columns) {
  if (columns < kGroupColumns) return 4;
  return columns == kGroupColumns ? 2 : 1;
}

enum class Second : uint8_t { none, candidate, projection };

struct Work {
  benchrnn_type type;  // of the operands; f32 is rounded to tf32
  int element_bytes;
  Second second;
  int batch;
  int input_channels;  // 0 if the input product is made beforehand
  int state_channels;  // which are the output's too
  int units;
};

struct Product {
  int tiles;  // for the rows of one of the first product's tiles
  int column_tiles;
  int rows, columns;  // of a tile
  int chunks;         // in whole stages, as is Tiling::input_chunks
  int resident_offset;
  int64_t packed_offset;  // of the weights, and after them each column's sum

  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int chunk_bytes() const {
    return columns * kChunkBytes;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int64_t weights_bytes() const {
    return int64_t{column_tiles} * chunks * chunk_bytes();
  }
};

struct Tiling {
  Work work;
  Product first, second;
  int input_chunks;  // at the start of the first product
  int row_tiles;
  int launch_row_tiles;  // that are resident together
  int cluster_blocks;    // 1, or 2 row tiles that each read half of their weights for both
  int warpgroups;        // that multiply
  int lead;              // stages by which the first of them ends its product before the second
  // Shared memory: stages of an operand and perhaps weights, resident weights, and then these.
  bool has_residents;  // the weights stay in the block; otherwise they are read at each step
  int stages, stage_bytes;
  int carried_offset, tables_offset, barriers_offset, shared_bytes;
  // Global scratch: packed weights, and then these.
  int state_pitch, inner_pitch;  // in elements
  int64_t states_offset, inner_offset, counters_offset, scratch_bytes;
};

// Every tiling that fits the chip.
std::vector<Tiling> tilings(const Work& work, const Chip& chip);

// The same tiling, for a layer whose input may be narrower.
Tiling for_input(Tiling tiling, int input_channels);

// Estimates, fitted on an H100.
double start_nanoseconds(const Tiling& tiling);
double step_nanoseconds(const Tiling& tiling);

}  // namespace benchrnn::native::fused
