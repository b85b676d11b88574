// How the vector kernel divides a recurrence of very few rows. No CUDA is needed to include this.
//
// Each row is a product of a vector and a matrix, and its time is all latency. A block owns 8 units
// (hidden channels), and holds their weights in its registers as f32. The operand comes in runs:
// one block's values for one gate. A multiplying thread fetches up to two runs straight from the
// ring, for one gate of the block's units. One warp for each row adds the sums and applies the
// cell.
#pragma once

#include <cstdint>

#include "native/chip.hpp"
#include "native/fragments.hpp"

namespace benchrnn::native::vector {

constexpr int kUnits = 8;
constexpr int kThreadRuns = 2;
constexpr int kMostRows = 4;
constexpr int kRingSlots = 64;  // a longer ring needs fewer fences

struct Tiling {
  benchrnn_pass pass;
  int element_bytes;
  int gates;
  int products;  // in a step: 2 for a vanilla GRU
  int units;
  int batch;
  int directions;

  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int blocks() const {
    return ((units - 1) / kUnits) + 1;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int runs() const {
    return blocks() * (pass == BENCHRNN_FORWARD ? 1 : gates);
  }
  // A warp's lanes that take different runs. In forward, the others take different gates.
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int depth_lanes() const {
    return pass == BENCHRNN_FORWARD && gates > 1 ? kUnits : 32;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int operand_bytes() const {
    return ((runs() * kUnits * element_bytes) + 127) / 128 * 128;
  }
  [[nodiscard]] constexpr int64_t ring_bytes() const {
    return int64_t{directions} * batch * kRingSlots * operand_bytes();
  }
};

bool fits(const Tiling& tiling, const Chip& chip);

// Estimates, fitted on an H100.
double start_nanoseconds(const Tiling& tiling);
double step_nanoseconds(const Tiling& tiling);

}  // namespace benchrnn::native::vector
