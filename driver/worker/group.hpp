#pragma once

#include <functional>
#include <vector>

#include "driver/model/result.hpp"

namespace benchrnn {

// Takes one or more results, each with its place in the request as its index.
using ResultSink = std::function<void(const std::vector<Result>&)>;

// Checks the cases together. A failure is sent at once, since a later case may crash and a race may
// not recur. It stops early if a case needs a new worker after it.
void run_group(std::vector<Case> cases, const ResultSink& send);

}  // namespace benchrnn
