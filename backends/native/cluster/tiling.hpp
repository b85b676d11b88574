// How the cluster kernel divides a narrow layer. No CUDA is needed to include this.
//
// A cluster of 1 to 16 blocks takes some batch rows of one direction through all steps, a tile of
// up to 8 rows at a time, and shares nothing with other clusters. Each block owns some units
// (hidden channels) and holds the weights of their gates. Its multiplying warps turn an operand
// into partial sums, and its updating warps turn those into the next operand.
//
// In forward a block needs every unit's state, so operands cross the cluster and sums stay. In
// backward it multiplies its own gates' gradients, so operands stay and sums cross.
#pragma once

#include <vector>

#include "native/chip.hpp"
#include "native/fragments.hpp"

namespace benchrnn::native::cluster {

constexpr int kWideUnits = 4;
constexpr int kInputPieces = 2;  // of 16 bytes, that an updating thread can carry
constexpr int kBarrierBytes = 32;

// How many of its slices of weights a warp keeps in registers; the rest are in shared memory. Each
// count has its own code, without branches, so there are few, and a warp's slices are padded to one
// of them. The split arithmetic needs more registers for its work.
BENCHRNN_EVERYWHERE constexpr int resident_slices(int slices, int warp_fragments, bool is_split) {
  const int most = (is_split ? 12 : 16) / warp_fragments;
  int count = warp_fragments <= 2 ? 2 : 1;
  while (count < slices && count < most) count += warp_fragments == 3 && count == 2 ? 1 : count;
  return count < most ? count : most;
}

// A row of sums holds fragment after fragment, and for each its partial sums. An updating thread
// reads this many at once; those that no warp makes stay zeros.
constexpr int kRowPadding = 16;
constexpr int kPartialBytes = kFragmentColumns * 4;
BENCHRNN_EVERYWHERE constexpr int partials_together(int thread_units, bool is_forward) {
  if (thread_units > 1) return 1;
  return is_forward ? 2 : 4;
}

struct Work {
  Arithmetic arithmetic;
  benchrnn_pass pass;
  int gates;
  int products;  // in a step: 2 for a vanilla GRU, whose candidate waits for its reset gate
  int units;
  int input_channels;  // the most of any layer; 0 unless the kernel makes the input product too
  int batch;
  int sweeps;  // that run at once: directions, times the layers of a wavefront
  bool allows_wide_units;
};

struct GateAndUnit {
  int gate, unit;
};

struct Tiling {
  Work work;
  int blocks;  // in a cluster
  int block_units;
  int clusters;  // for each sweep
  int tiles;     // of a cluster
  int tile_rows;
  int thread_units;  // of an updating thread: kWideUnits, or 1 if there is one tile
  int updating_threads;
  int warp_fragments;
  int column_warps;
  int depth_warps;  // a power of two
  int warp_slices;
  int partials;  // terms of each sum
  // Each tile has a region of shared memory: barriers, operand, sums, and what threads carry from
  // step to step. What another block may overwrite early has a second copy, for odd products.
  int operand_pitch, sums_pitch;  // bytes from row to row
  int fragment_pitch;
  int odd_operand, odd_sums;  // bytes from the first copy
  int sums_offset, carried_offset;
  int region_bytes;
  int shared_bytes;  // the regions, then the weights that are not in registers

  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int multiplying_warps() const {
    return column_warps * depth_warps;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int warp_bytes() const {
    return warp_slices * warp_fragments * kFragmentBytes;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int column_of(int gate, int unit) const {
    return thread_units == 1 ? (unit * work.gates) + gate : (gate * block_units) + unit;
  }
  // The inverse of column_of(). The order lets a thread read its values in the fewest accesses.
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr GateAndUnit gate_and_unit(int column) const {
    if (thread_units == 1) return {column % work.gates, column / work.gates};
    return {column / block_units, column % block_units};
  }
  // The size of one direction's weights, as the blocks hold them.
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int packed_bytes() const {
    return blocks * multiplying_warps() * warp_bytes();
  }
};

// Every tiling that fits the chip.
std::vector<Tiling> tilings(const Work& work, const Chip& chip);

// Estimates, fitted on an H100.
double start_nanoseconds(const Tiling& tiling);
double step_nanoseconds(const Tiling& tiling);

}  // namespace benchrnn::native::cluster
