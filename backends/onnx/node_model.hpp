// A problem as an ONNX model of one LSTM, GRU or RNN node. Its weights are initializers, as they
// are in a shipped model, so a runtime may pack them ahead of time.
#pragma once

#include <string>

#include "benchrnn/backend.h"

namespace benchrnn::onnx {

// A dynamic model leaves the steps and the batch open.
enum class Shapes : uint8_t { dynamic, fixed };

// Throws a BackendError if no such node means the problem.
void require_one_node(const benchrnn_problem& problem);

// The serialised model. `data` is as load() gets it; null for weights of zeros.
std::string node_model(const benchrnn_problem& problem, Shapes shapes, void* const* data);

}  // namespace benchrnn::onnx
