// How the persistent kernel divides a recurrence of few rows. No CUDA is needed to include this.
//
// A group of blocks takes up to 8 batch rows of one direction through all steps, and shares nothing
// with other groups. Each block owns some units (hidden channels) and their weights. Its
// multiplying warps divide the columns and the depth of the product. Its updating warps add their
// partial sums, apply the cell, and send the next operand to the group's blocks through the L2
// cache.
//
// There are two kinds of multiplying warp. One works in fragments, and keeps them in registers and
// shared memory; in scalar f32 it streams what does not fit from the L2 cache. The other multiplies
// one row (a vector) at a time, with all its weights in registers as f32.
#pragma once

#include <cstdint>
#include <vector>

#include "native/recurrence.hpp"

namespace benchrnn::native::persistent {

constexpr int kRegisterFragments = 8;  // in each warp
// A thread that multiplies vectors has so many units' weights, over so many terms of depth.
constexpr int kVectorUnits = 8;
constexpr int kVectorTerms = 16;

struct Tiling {
  Recurrence work;
  bool is_vector;
  int block_units;
  int blocks;  // in a group
  int groups;  // for each direction
  int rows;    // of a group
  int warp_fragments;
  int column_warps;
  int depth_warps;  // a power of two
  int warp_slices;
  int register_slices, shared_slices;  // of those
  // An operand is stored in runs of depth, and within a run row after row.
  int run_bytes;
  int share_bytes;  // of an operand, for one of the depth warps
  int ring_slots;   // a power of two, 8 or more
  int fetch_delay;  // in clock cycles; see await_sent()
  // Shared memory has the weights, each warp's copy of its share, and the partial sums.
  int weights_pitch;  // fragments from warp to warp; those bound for registers pass through
  int shares_offset;
  int sums_offset;
  int sums_pitch;  // floats from row to row
  int shared_bytes;

  // A vector warp's lanes divide into sets of 8 columns, and within a set divide the depth.
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int column_sets() const {
    return work.sums_per_unit() * block_units / kVectorUnits;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int depth_lanes() const {
    return column_sets() > 2 ? 8 : 32 / column_sets();
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int operand_bytes() const {
    return depth_warps * share_bytes;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int64_t ring_bytes() const {
    return int64_t{work.directions} * groups * ring_slots * operand_bytes();
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int streamed_slices() const {
    return warp_slices - register_slices - shared_slices;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int warp_streamed_bytes() const {
    return streamed_slices() * warp_fragments * kFragmentBytes;
  }
  // The ring, and then each warp's streamed fragments.
  [[nodiscard]] constexpr int64_t scratch_bytes() const {
    return ring_bytes() +
           (int64_t{work.directions} * groups * blocks * kMultiplyingWarps * warp_streamed_bytes());
  }
};

// Every tiling that fits the chip.
std::vector<Tiling> tilings(const Recurrence& work, const Chip& chip);

// Estimates, fitted on an H100.
double start_nanoseconds(const Tiling& tiling);
double step_nanoseconds(const Tiling& tiling);

}  // namespace benchrnn::native::persistent
