// --onnx-node: the inputs that a case takes from its model.
#pragma once

#include <string>

#include "driver/model/case.hpp"
#include "ref/tensor.hpp"

namespace benchrnn {

// Throws a UsageError unless the node's constants fit the case's problem.
void check_node(const Case& c);

// Whether the case has a node, and the model gives that input.
bool is_in_model(const Case& c, ref::Tensor tensor);

// Why no problem means the case's node; empty if one does, or the case has no node.
std::string node_skip_reason(const Case& c);

// Names the node's weights that neither the model nor --data gives; empty if there are none.
std::string generated_weights(const Case& c);

}  // namespace benchrnn
