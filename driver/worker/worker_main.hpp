// A worker is this same program, started by its supervisor.
#pragma once

#include <string_view>

namespace benchrnn {

// Its arguments are this and the supervisor's process id.
inline constexpr std::string_view kWorkerArgument = "--internal-worker";
// Requests and results are lines of JSON on the first; an empty list of results ends a request. The
// second maps its Activity.
inline constexpr int kChannelDescriptor = 3, kActivityDescriptor = 4;

int worker_main(int supervisor);

}  // namespace benchrnn
