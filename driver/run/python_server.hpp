#pragma once

#include "driver/options/command.hpp"

namespace benchrnn {

// Starts the process that forks a Python for each worker, if the command has a kernel in Python and
// the caller has given no server. It imports PyTorch once, and ends when the run does.
void start_python_server(const Command& command);

}  // namespace benchrnn
