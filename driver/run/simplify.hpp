#pragma once

#include <vector>

#include "driver/model/case.hpp"

namespace benchrnn {

struct Simplification {
  Case simpler;
  // Another cell, type or activation is other code, which may have a bug of its own. Such a step
  // counts only if the failure is general: one of these, which have a third value, fails too.
  std::vector<Case> controls;
};

// Valid cases that are each simpler than `c`, those that take away most first. Repeating this comes
// to an end.
std::vector<Simplification> simplifications(const Case& c);

}  // namespace benchrnn
