// --from-onnx: the options and the descriptor of each of a model's nodes.
#pragma once

#include <string>

#include "driver/options/arguments.hpp"

namespace benchrnn {

// Visits one group for each node. The node sets the options that say what is computed, and the
// others are those in force.
void visit_onnx_cases(const std::string& path, const Settings& in_force,
                      const std::function<void(const CaseGroup&)>& visit);

}  // namespace benchrnn
