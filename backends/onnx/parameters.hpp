// The weights, the bias and the peepholes, in ONNX's order of gates and axes.
#pragma once

#include "benchrnn/backend.h"

namespace benchrnn::onnx {

// From the driver's tensor to `values`, which need not be aligned.
void write_values(const benchrnn_problem& problem, benchrnn_tensor_id id, const void* tensor,
                  char* values);

}  // namespace benchrnn::onnx
