// An LSTM, GRU or RNN node as a problem, with those of its inputs that are constants.
#pragma once

#include <span>
#include <string>

#include "driver/onnx/value.hpp"
#include "ref/tensor.hpp"

namespace benchrnn::onnx {

struct FoundNode;

class RecurrentNode {
 public:
  // Throws a UsageError for a node that breaks the specification.
  explicit RecurrentNode(const FoundNode& found);

  std::string name;
  std::string skip_reason;  // if it is not empty, only `name` is set
  ref::Problem problem;     // its steps and batch are kOpen unless the model fixes them
  ref::Type type = ref::Type::f32;
  int32_t stated_alphas = 0, stated_betas = 0;
  bool is_batch_major = false;
  bool is_ragged = false;  // if the lengths are constants, the problem has them

  // Whether the model gives the tensor's values.
  [[nodiscard]] bool has(ref::Tensor tensor) const;
  // The line that starts at `index`, as the cell takes it. It may be called on several threads.
  void read(ref::Tensor tensor, ref::CellKind cell, const ref::Index& index,
            std::span<double> values) const;

 private:
  [[nodiscard]] const ValuePointer& input(Input which) const { return inputs_[size_t(which)]; }
  void read_sizes(const FoundNode& found);
  void read_type();
  void read_lengths();
  void require_shape(Input which, const Dims& expected) const;

  std::array<ValuePointer, kInputNames.size()> inputs_;
};

}  // namespace benchrnn::onnx
