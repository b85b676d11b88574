#pragma once

#include "driver/report/json_text.hpp"
#include "driver/worker/group.hpp"

namespace benchrnn {

void run_cases(const Request& request, const ResultSink& send);

}  // namespace benchrnn
