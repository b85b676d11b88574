#pragma once

#include "driver/options/command.hpp"
#include "driver/run/pool.hpp"

namespace benchrnn {

// Asks a worker which library and device the case would run on. Throws a UsageError if on none.
std::string describe_backend(const Case& c, Pool& pool);

// Asks so of every backend that the command uses.
RunHeader make_header(const Command& command, const std::string& digest, Pool& pool);

}  // namespace benchrnn
