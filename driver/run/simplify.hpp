#pragma once

#include <vector>

#include "driver/model/case.hpp"

namespace benchrnn {

// Valid cases that are each simpler than `c`, the boldest first. Repeating this comes to an end.
std::vector<Case> simplifications(const Case& c);

}  // namespace benchrnn
