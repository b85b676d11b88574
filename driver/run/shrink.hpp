// --shrink: from each failure, take any simpler case that fails the same way, until there is none.
#pragma once

#include <vector>

#include "driver/run/pool.hpp"

namespace benchrnn {

struct Failure {
  int64_t index;
  std::shared_ptr<const Case> source;
  std::string fault;
};

// The largest group first.
std::vector<FailureGroup> shrink_failures(const std::vector<Failure>& failures, Pool& pool);

}  // namespace benchrnn
