// How a problem is expressed in cuDNN's terms. No CUDA is needed to include this.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "../cuda/problem.hpp"
#include "benchrnn/module.hpp"

namespace benchrnn::cudnn {

inline std::optional<std::string> missing_feature(const benchrnn_problem& problem) {
  if (problem.cell == BENCHRNN_GRU) return "cuDNN's only GRU is LBR_GRU";
  if (cuda::has(problem, BENCHRNN_ATTENTION)) return "cuDNN has no AUGRU";
  if (cuda::has(problem, BENCHRNN_WEIGHTS_PEEPHOLE)) return "cuDNN has no peephole";
  if (problem.linear != 0) return "cuDNN cannot replace its activations";
  if (problem.cell == BENCHRNN_RNN && problem.activation == BENCHRNN_LOGISTIC) {
    return "cuDNN has no logistic RNN";
  }
  if (problem.cell == BENCHRNN_RNN && problem.activation == BENCHRNN_RELU &&
      problem.relu_slope != 0) {
    return "cuDNN's ReLU has no slope: use --alpha=0";
  }
  if (problem.steps > 65535) return "cuDNN takes at most 65,535 steps";
  if (problem.state_channels != problem.output_channels) return "cuDNN needs sic equal to dic";
  if (cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION) &&
      problem.output_channels >= problem.hidden_channels) {
    return "cuDNN's projection needs dic below dhc";
  }
  return std::nullopt;
}

inline std::optional<std::string> missing_type(const benchrnn_problem& problem) {
  if (cuda::is_quantized(problem)) return "cuDNN has no int8 RNN";
  for (int id = 0; id < BENCHRNN_DIFF_SRC_LAYER; ++id) {
    const benchrnn_tensor& tensor = problem.tensors[id];
    if (tensor.rank != 0 && tensor.type != problem.tensors[BENCHRNN_SRC_LAYER].type) {
      return "cuDNN needs one type for data, bias and cell state";
    }
  }
  return std::nullopt;
}

// The directions that one cuDNN call covers, through all layers.
struct Coverage {
  int first_direction;
  int directions;
  bool reversed;  // the call is given each row's steps backwards
  bool operator==(const Coverage&) const = default;
};

// The calls that make up a problem, and what the implementation's name says of them.
struct Composition {
  std::string suffix;
  std::vector<Coverage> calls;
};

// cuDNN has no call that runs right to left alone. Its stack concatenates two directions after
// every layer. For directions that stay apart, the weights between them are zeros. For a joined
// stack that sums them, both directions' outputs get the same weights.
inline std::vector<Composition> compositions(const benchrnn_problem& problem) {
  if (cuda::direction_count(problem) == 1) {
    const bool reversed = cuda::runs_right_to_left(problem, 0);
    return {{reversed ? "+reversed" : "", {{0, 1, reversed}}}};
  }
  const std::string sum = problem.direction == BENCHRNN_SUM ? "+sum" : "";
  if (problem.layers == 1 || problem.stack == BENCHRNN_JOINED) return {{sum, {{0, 2, false}}}};
  return {{"+two_stacks" + sum, {{0, 1, false}, {1, 1, true}}},
          {"+one_stack" + sum, {{0, 2, false}}}};
}

// One gate of one of the problem's tensors, and the cuDNN "linear layer" that holds it.
struct Parameter {
  benchrnn_tensor_id tensor;
  int gate;
  int linear_layer;
  bool is_second_part = false;  // of a bias that is split
  bool operator==(const Parameter&) const = default;
};

// A GRU's gates are update, reset, candidate here, and reset, update, candidate in cuDNN.
inline int cudnn_gate(benchrnn_cell cell, int gate) {
  return cell == BENCHRNN_LBR_GRU && gate < 2 ? 1 - gate : gate;
}

// cuDNN numbers the input gates, then the recurrent gates, then the projection. It adds an input
// bias and a recurrent bias, so each gets a part of the problem's. The GRU's candidate has both.
inline std::vector<Parameter> parameters(const benchrnn_problem& problem) {
  const int gates = cuda::gate_count(problem.cell);
  std::vector<Parameter> list;
  for (int gate = 0; gate < gates; ++gate) {
    const int input = cudnn_gate(problem.cell, gate);
    const int recurrent = gates + input;
    list.push_back({BENCHRNN_WEIGHTS_LAYER, gate, input});
    list.push_back({BENCHRNN_WEIGHTS_ITER, gate, recurrent});
    const bool is_split = problem.cell != BENCHRNN_LBR_GRU || gate != 2;
    list.push_back({BENCHRNN_BIAS, gate, input});
    list.push_back({BENCHRNN_BIAS, is_split ? gate : 3, recurrent, is_split});
  }
  if (cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION)) {
    list.push_back({BENCHRNN_WEIGHTS_PROJECTION, 0, 2 * gates});
  }
  return list;
}

// The same parameter in the gradient's tensor. A recurrent bias may have a gate of its own there.
// If it has not, a second part has no place, since its gradient is that of the first.
inline std::optional<Parameter> in_gradient(const benchrnn_problem& problem, Parameter parameter) {
  const int gates = cuda::gate_count(problem.cell);
  if (parameter.tensor != BENCHRNN_BIAS || parameter.linear_layer < gates) return parameter;
  if (problem.tensors[BENCHRNN_DIFF_BIAS].dims[2] == int64_t{2} * gates)
    return Parameter{BENCHRNN_BIAS, gates + std::min(parameter.gate, gates - 1),
                     parameter.linear_layer};
  return parameter.is_second_part ? std::nullopt : std::optional(parameter);
}

// A parameter as cuDNN stores it, a row for each output channel, located in the problem's tensor.
struct Placement {
  int64_t offset;
  int64_t outputs, inputs;
  int64_t output_stride, input_stride;
  bool operator==(const Placement&) const = default;
};

// `tensor` is the parameter's tensor, or its gradient.
inline Placement place(const Parameter& parameter, const benchrnn_tensor& tensor, int64_t layer,
                       int64_t direction) {
  const auto& dims = tensor.dims;
  const auto& strides = tensor.strides;
  const int64_t first = (layer * strides[0]) + (direction * strides[1]);
  if (parameter.tensor == BENCHRNN_BIAS) {
    return {first + (parameter.gate * strides[2]), 1, dims[3], 0, strides[3]};
  }
  if (parameter.tensor == BENCHRNN_WEIGHTS_PROJECTION) {
    return {first, dims[3], dims[2], strides[3], strides[2]};
  }
  return {first + (parameter.gate * strides[3]), dims[4], dims[2], strides[4], strides[2]};
}

}  // namespace benchrnn::cudnn
