// What a case is likely to cost, from its sizes alone, so that every machine finds the same.
#pragma once

#include "driver/data/memory_limit.hpp"

namespace benchrnn {

// Small cases are loaded three times, and go to a worker in groups.
inline bool is_small(const Case& c) {
  return c.problem.operations() < 1e8 && tensor_bytes(c) < 4e6;
}

// Seconds on a few cores, roughly.
inline double estimated_seconds(const Case& c) {
  if (c.mode == Mode::list || !c.invalidity().empty()) return 2e-6;
  const double operations = c.problem.operations() * (c.problem.is_backward() ? 1.5 : 1);
  const double once = 3e-4 + operations / 1e11 + tensor_bytes(c) / 1e9;
  return c.is_timed() ? 0.3 + 5 * once : once;
}

}  // namespace benchrnn
