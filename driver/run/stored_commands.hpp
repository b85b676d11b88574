// The commands that read stored runs. Each returns the exit status.
#pragma once

#include "driver/options/run_options.hpp"

namespace benchrnn {

int merge_runs(const RunSettings& settings);
int compare_runs(const RunSettings& settings);

}  // namespace benchrnn
