#pragma once

#include <vector>

#include "driver/report/result.hpp"

namespace benchrnn {

// Checks the cases together. Each result has its place in the group as its index. If a case leaves
// this process unfit to go on, only that one's is returned.
std::vector<Result> run_group(std::vector<Case> cases);

}  // namespace benchrnn
