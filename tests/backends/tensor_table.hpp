// What the bugs need to know about each tensor.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "benchrnn/backend.h"

namespace test_backend {

// A set of roles is a bitwise or.
namespace role {
constexpr unsigned activation = 1;  // an input of forward that is not learned
constexpr unsigned parameter = 2;
constexpr unsigned result = 4;
constexpr unsigned result_gradient = 8;
constexpr unsigned activation_gradient = 16;
constexpr unsigned parameter_gradient = 32;

constexpr unsigned forward_input = activation | parameter;
constexpr unsigned backward_output = activation_gradient | parameter_gradient;
constexpr unsigned input = forward_input | result_gradient;
constexpr unsigned output = result | backward_output;
constexpr unsigned any = input | output;
}  // namespace role

struct TensorRow {
  std::string_view name;
  unsigned role;
  // Layer, direction, step (t), row (n), input channel, gate, channel; '-' has size 1.
  std::string_view axes;
};

// In the order of benchrnn_tensor_id.
inline constexpr std::array<TensorRow, BENCHRNN_TENSOR_COUNT> tensor_table{{
    {"src_layer", role::activation, "tnc"},
    {"attention", role::activation, "tn-"},
    {"src_iter", role::activation, "ldnc"},
    {"src_iter_c", role::activation, "ldnc"},
    {"weights_layer", role::parameter, "ldigc"},
    {"weights_iter", role::parameter, "ldigc"},
    {"weights_peephole", role::parameter, "ldgc"},
    {"weights_projection", role::parameter, "ldic"},
    {"bias", role::parameter, "ldgc"},
    {"dst_layer", role::result, "tnc"},
    {"dst_iter", role::result, "ldnc"},
    {"dst_iter_c", role::result, "ldnc"},
    {"diff_src_layer", role::activation_gradient, "tnc"},
    {"diff_attention", role::activation_gradient, "tn-"},
    {"diff_src_iter", role::activation_gradient, "ldnc"},
    {"diff_src_iter_c", role::activation_gradient, "ldnc"},
    {"diff_weights_layer", role::parameter_gradient, "ldigc"},
    {"diff_weights_iter", role::parameter_gradient, "ldigc"},
    {"diff_weights_peephole", role::parameter_gradient, "ldgc"},
    {"diff_weights_projection", role::parameter_gradient, "ldic"},
    {"diff_bias", role::parameter_gradient, "ldgc"},
    {"diff_dst_layer", role::result_gradient, "tnc"},
    {"diff_dst_iter", role::result_gradient, "ldnc"},
    {"diff_dst_iter_c", role::result_gradient, "ldnc"},
}};

inline bool has_role(int id, unsigned roles) { return (tensor_table[id].role & roles) != 0; }

// Negative when the tensor has no such axis.
inline int axis_of(int id, char letter) {
  const size_t axis = tensor_table[id].axes.find(letter);
  return axis == std::string_view::npos ? -1 : static_cast<int>(axis);
}

}  // namespace test_backend
