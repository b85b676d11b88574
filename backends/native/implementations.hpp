// The named ways to run a problem, fastest first.
#pragma once

#include <string>
#include <vector>

#include "native/schedules.hpp"

namespace benchrnn::native {

struct Implementation {
  std::string name;
  Products products = Products::plain;
  Schedule forward;
  Schedule backward;
  bool recomputes = false;  // backward runs each layer's forward again, in place of keeping gates
};

std::vector<Implementation> implementations(const benchrnn_problem& problem, const Chip& chip);

// The name of the implementation that a schedule belongs to.
std::string family_of(const Schedule& schedule);

}  // namespace benchrnn::native
