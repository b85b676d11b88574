// --shrink: from each failure, take any simpler case that fails the same way, until there is none.
#pragma once

#include <functional>
#include <vector>

#include "driver/run/pool.hpp"

namespace benchrnn {

// Whether it is a failure of the backend's.
bool can_shrink(const Result& result);

// Each failure needs its source. `mark_known` applies the known failures to a simpler case's
// result. The largest group comes first.
std::vector<FailureGroup> shrink_failures(const std::vector<Result>& failures, Pool& pool,
                                          const std::function<void(Result&)>& mark_known);

}  // namespace benchrnn
