#pragma once

#include "driver/options/command.hpp"

namespace benchrnn {

// Runs the command's cases and reports on them. Returns the exit status.
int run_session(Command& command);

}  // namespace benchrnn
