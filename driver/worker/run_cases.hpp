#pragma once

#include "driver/worker/group.hpp"
#include "driver/worker/protocol.hpp"

namespace benchrnn {

void run_cases(const Request& request, const ResultSink& send);

}  // namespace benchrnn
