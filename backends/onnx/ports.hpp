// The inputs and outputs of the one-node model, and how they lie in the driver's tensors.
#pragma once

#include <vector>

#include "backends/onnx/schema.hpp"
#include "benchrnn/backend.h"

namespace benchrnn::onnx {

struct Axis {
  int64_t size;
  int64_t stride;              // in the driver's tensor, in elements
  const char* name = nullptr;  // of a size that a dynamic model leaves open
};

struct Port {
  const char* name;
  benchrnn_tensor_id tensor;  // BENCHRNN_TENSOR_COUNT for sequence_lens
  DataType type;
  std::vector<Axis> axes;  // in ONNX's order
  bool is_output = false;
  void* data = nullptr;  // row-major, once it is loaded

  [[nodiscard]] std::vector<int64_t> dims() const;
  [[nodiscard]] size_t element_bytes() const;
  [[nodiscard]] size_t bytes() const;
  // Between `data` and the driver's tensor.
  void gather(const void* tensor) const;
  void scatter(void* tensor) const;
};

DataType data_type_of(const benchrnn_problem& problem);
int64_t directions_of(const benchrnn_problem& problem);
// Whether the source and the destination are both ntc, which is ONNX's layout=1.
bool is_batch_major(const benchrnn_problem& problem);

std::vector<Port> ports_of(const benchrnn_problem& problem);

}  // namespace benchrnn::onnx
