// Marks a constant of an estimate that is fitted to measured times.
#pragma once

#include <source_location>

namespace benchrnn::native {

// Set only by scripts/benchmarks/gpu_fit.py, which tries other values and writes back the best.
inline double (*trial_value)(double value, const std::source_location& place) = nullptr;

inline double fitted(double value,
                     const std::source_location& place = std::source_location::current()) {
  return trial_value == nullptr ? value : trial_value(value, place);
}

}  // namespace benchrnn::native
