// How the wide kernel divides a layer's recurrence. No CUDA is needed to include this.
//
// A group of clusters takes some batch rows of one direction through all steps, a tile of rows at
// a time. Each cluster owns some units (hidden channels). Its blocks divide the depth of the
// product, so that each reads only a part of the operand from the L2 cache. They send each other
// partial sums through shared memory, and each applies the cell to some of the tile's rows.
//
// A block keeps as many of its weights in shared memory as fit, and reads the others for each tile.
#pragma once

#include <cstdint>
#include <vector>

#include "native/recurrence.hpp"

namespace benchrnn::native::wide {

constexpr int kChunkBytes = 128;   // of depth
constexpr int kPanelColumns = 64;  // that a warpgroup multiplies at once
constexpr int kPanelBytes = kPanelColumns * kChunkBytes;
constexpr int kMostBlocks = 8;
constexpr int kMostPanels = 4;
constexpr int kMostStages = 16;
constexpr int kMostTiles = 16;
constexpr int kMostSumsBuffers = 2;
constexpr int kBarriers = (4 * kMostStages) + (2 * kMostSumsBuffers) + kMostTiles + 1;
constexpr int kCounterBytes = 128;
constexpr int kSumBytes = 8;  // a column's sums for a pair of rows

// Buffers in shared memory that are used by turns.
struct Stages {
  int offset, count, bytes;
};

struct Tiling {
  Recurrence work;
  int blocks;  // in a cluster
  int cluster_units;
  int columns;   // of a cluster: gate after gate in forward
  int panels;    // that hold them
  int clusters;  // in a group
  int groups;    // for each direction
  int tiles;     // of a group
  int tile_rows;
  int block_pairs;  // of a tile's rows, that a block updates; the last blocks may have fewer
  int turn_pairs;   // that it updates at once
  int chunks;       // of a block
  int streamed_chunks;
  // Shared memory. A chunk of the operand has a tile's rows and then, if it is split, their
  // remainders. A buffer of sums has a line for each block and pair of rows.
  Stages operand, weights, sums;
  int sums_pitch;
  int residents_offset, carried_offset, barriers_offset, shared_bytes;
  // Global scratch: packed weights, two operands for each tile, and a counter for each.
  int operand_bytes;
  int64_t operands_offset, counters_offset, scratch_bytes;
};

// Every tiling that fits the chip.
std::vector<Tiling> tilings(const Recurrence& work, const Chip& chip);

// Estimates, fitted on an H100.
double start_nanoseconds(const Tiling& tiling);
double step_nanoseconds(const Tiling& tiling);

}  // namespace benchrnn::native::wide
