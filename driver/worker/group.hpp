#pragma once

#include <functional>
#include <vector>

#include "driver/model/result.hpp"

namespace benchrnn {

// Takes one or more results, each with its place in the request as its index.
using ResultSink = std::function<void(const std::vector<Result>&)>;

// Checks the cases together. A failure is sent at once: were it lost in a later case's crash, it
// might not come again. It stops early if a case leaves this process unfit to go on.
void run_group(std::vector<Case> cases, const ResultSink& send);

}  // namespace benchrnn
