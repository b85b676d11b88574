// The attributes of an LSTM, GRU or RNN node.
#pragma once

#include <string>

#include "driver/onnx/operators.hpp"
#include "ref/problem.hpp"

namespace benchrnn::onnx {

// Thrown for a node that may be valid, but that no problem can express. Its case is skipped.
struct Unsupported {
  std::string reason;
};

// Sets the cell, the direction, the clip and the functions. Throws Unsupported, or a UsageError for
// a node that breaks the specification.
void read_attributes(const Operation& node, ref::Problem& problem);

}  // namespace benchrnn::onnx
