// The sizes of one layer's recurrence in one pass, which the persistent and wide kernels divide.
#pragma once

#include "native/chip.hpp"
#include "native/fragments.hpp"

namespace benchrnn::native {

// A product turns depth() values of each row into sums_per_unit() sums for each unit.
struct Recurrence {
  Arithmetic arithmetic;
  benchrnn_pass pass;
  int gates;
  int products;  // in a step: 2 for a vanilla GRU
  int units;
  int batch;
  int directions;

  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int sums_per_unit() const {
    return pass == BENCHRNN_FORWARD ? gates : 1;
  }
  [[nodiscard]] BENCHRNN_EVERYWHERE constexpr int depth() const {
    return pass == BENCHRNN_FORWARD ? units : gates * units;
  }
};

}  // namespace benchrnn::native
