// The attributes of an LSTM, GRU or RNN node.
#pragma once

#include <string>

#include "driver/onnx/operators.hpp"
#include "ref/problem.hpp"

namespace benchrnn::onnx {

// Why no problem means a node, though it may be valid.
struct Obstacle {
  std::string reason;
};

// Sets the cell, the direction, the clip and the functions. Throws an Obstacle, or a UsageError for
// a node that breaks the specification.
void read_attributes(const Operation& node, ref::Problem& problem);

}  // namespace benchrnn::onnx
