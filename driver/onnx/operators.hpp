// The operators that exporters put between a stored weight and its node. Each gives a constant if
// its inputs are constants, and otherwise what is known of its output's shape.
#pragma once

#include <functional>
#include <optional>

#include "driver/onnx/message.hpp"
#include "driver/onnx/value.hpp"

namespace benchrnn::onnx {

// One output of one node.
struct Operation {
  std::string_view type;
  size_t output = 0, outputs = 1;
  size_t inputs = 0;
  std::function<ValuePointer(size_t)> input;  // null for one that is left out
  std::function<std::optional<Message>(std::string_view)> attribute;
  std::function<Value(Message)> stored;  // the value of a TensorProto

  [[nodiscard]] int64_t integer(std::string_view name, int64_t absent) const {
    const std::optional<Message> found = attribute(name);
    return found ? found->integer(AttributeProto::kI) : absent;
  }
  [[nodiscard]] std::vector<float> reals(std::string_view name) const {
    return attribute(name).value_or(Message()).reals<float>(AttributeProto::kFloats);
  }
};

// Nothing is known of the output of any other operator, or of one whose inputs do not fit it: such
// a node may be in a branch that is never taken.
Value result_of(const Operation& operation);

}  // namespace benchrnn::onnx
