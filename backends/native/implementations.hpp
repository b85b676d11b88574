// The ways to run a problem, fastest first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "native/persistent/tiling.hpp"

namespace benchrnn::native {

// How the products outside the persistent kernels are made.
enum class Products : uint8_t {
  plain,       // cuBLASLt, at the operands' own precision
  tf32,        // cuBLASLt
  split_tf32,  // multiply_split()
};

struct Implementation {
  std::string name;
  Products products = Products::plain;
  std::optional<Tiling> forward;  // none: stepwise
  std::optional<Tiling> backward;
  bool recomputes = false;  // backward runs each layer's forward again, in place of keeping gates
};

std::vector<Implementation> implementations(const benchrnn_problem& problem, const Chip& chip);

// The recurrent product of one pass, for each arithmetic that the problem allows.
std::vector<Recurrence> recurrences(const benchrnn_problem& problem, benchrnn_pass pass);

}  // namespace benchrnn::native
