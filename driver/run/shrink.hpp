// --shrink: from each failure, take any simpler case that fails the same way, until there is none.
#pragma once

#include <functional>
#include <vector>

#include "driver/run/pool.hpp"

namespace benchrnn {

// True for a failure that the backend caused, unlike bad input or --fail-on-skip.
bool can_shrink(const Result& result);

// Each failure needs its source. `mark_known` applies the known failures to a simpler case's
// result. The largest group comes first.
std::vector<FailureGroup> shrink_failures(const std::vector<Result>& failures, Pool& pool,
                                          const std::function<void(Result&)>& mark_known);

}  // namespace benchrnn
