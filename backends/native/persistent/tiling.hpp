// How a persistent kernel divides the recurrence. No CUDA is needed to include this.
//
// A group of blocks owns some batch rows of one direction, and shares nothing with other groups.
// Each of its blocks owns some units (hidden channels), and holds their weights for all steps. A
// block works through its rows a tile at a time. Its multiplying warps divide the columns and the
// depth of the product; its updating warps add their partial sums and apply the cell.
#pragma once

#include <cstdint>
#include <vector>

#include "native/chip.hpp"
#include "native/fragments.hpp"

namespace benchrnn::native {

// How a step's results reach the warps that multiply them.
enum class Exchange : uint8_t {
  block,  // a group is one block: through shared memory
  grid,   // through a ring in global memory
};

constexpr int kRegisterFragments = 8;  // in each warp; the rest are in shared memory

// Each step multiplies `batch` rows of `depth` values into units * sums_per_unit sums.
struct Recurrence {
  Arithmetic arithmetic;
  int directions;
  int batch;
  int units;
  int sums_per_unit;
  int depth;
  int products = 1;  // in a step: 2 for a vanilla GRU
};

struct Tiling {
  Recurrence recurrence;
  Exchange exchange;
  int block_units;  // a power of two
  int group_blocks;
  int groups;  // for each direction
  int tiles;   // in a group
  int tile_rows;
  int warp_fragments;
  int column_warps;
  int depth_warps;  // a power of two
  int warp_slices;
  int updating_threads;
  int turn_rows;    // that they take at once; a divisor of tile_rows
  int stages;       // tiles of the operand in shared memory
  int ring_slots;   // a power of two, 8 or more
  int share_bytes;  // of a tile, for one warp
  int tile_bytes;   // a tile is stored slice after slice, and within a slice row after row
  int sums_pitch;   // in floats
  // Shared memory starts with the weights. Those bound for registers pass through there first.
  int weights_pitch;  // fragments from one warp's to the next's
  int stages_offset;
  int sums_offset;
  int carried_offset;
  int shared_bytes;
};

// Every tiling that fits the chip.
std::vector<Tiling> tilings(const Recurrence& recurrence, const Chip& chip);

// An estimate, fitted on an H100, by which tilings are ranked.
double sweep_nanoseconds(const Tiling& tiling, int64_t steps);

int64_t ring_bytes(const Tiling& tiling);

}  // namespace benchrnn::native
