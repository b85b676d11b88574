#pragma once

#include "driver/report/json_text.hpp"

namespace benchrnn {

// One result for each case, with its place in the request as its index. If a case leaves this
// process unfit to go on, only that one's.
std::vector<Result> run_cases(const Request& request);

}  // namespace benchrnn
