// The ways to run one pass of a problem, each with an estimate of its time.
#pragma once

#include <variant>
#include <vector>

#include "native/cluster/tiling.hpp"
#include "native/fused/tiling.hpp"
#include "native/persistent/tiling.hpp"
#include "native/wide/tiling.hpp"

namespace benchrnn::native {

// How the products outside the recurrence kernels are made.
enum class Products : uint8_t {
  plain,       // cuBLASLt, at the operands' own precision
  tf32,        // cuBLASLt
  split_tf32,  // multiply_split()
};

struct Stepwise {};
struct SingleStep {};

struct Schedule {
  std::variant<Stepwise, SingleStep, persistent::Tiling, cluster::Tiling, fused::Tiling,
               wide::Tiling>
      kernel;
  int64_t sweep_steps = 0;  // a layer is taken in sweeps of at most that many steps
  // All layers run at once, each a sweep behind the one that feeds it.
  bool is_wavefront = false;
  double nanoseconds = 0;

  template <class Kernel>
  [[nodiscard]] const Kernel* as() const {
    return std::get_if<Kernel>(&kernel);
  }
  // Whether the recurrence kernel makes the input product too.
  [[nodiscard]] bool takes_input() const;
};

Products fastest_products(const benchrnn_problem& problem, const Chip& chip);

std::vector<Schedule> schedules(const benchrnn_problem& problem, benchrnn_pass pass,
                                const Chip& chip);

}  // namespace benchrnn::native
