// For a library with two biases, such as cuDNN, PyTorch or an ONNX runtime. The driver gives their
// sum. A backend splits it, so that the library has to use both, and brings back both gradients.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "benchrnn/module.hpp"

namespace benchrnn {

struct BiasParts {
  float input, recurrent;
};

// Both parts are exact in `type`, and so is their sum. Each has a quarter to three quarters of the
// bias, by a share that varies with `index`. A zero keeps its sign when its parts are added.
inline BiasParts split_bias(float bias, benchrnn_type type, int64_t index) {
  if (bias == 0) return {bias, bias};
  if (!std::isfinite(bias)) return {bias, 0};
  const int bits = type == BENCHRNN_BF16 ? 8 : type == BENCHRNN_F16 ? 11 : 24;
  const int least_exponent = type == BENCHRNN_F16 ? -14 : -126;
  const double unit = std::ldexp(1.0, std::max(std::ilogb(bias), least_exponent) + 1 - bits);
  const double share = 0.25 + static_cast<double>(index * 40503 % 65536) / 131072;
  const auto input = static_cast<float>(std::round(bias * share / unit) * unit);
  return {input, bias - input};
}

// The problem's BIAS as a row-major array of L, D, 2 G, hidden_channels: the input biases, then the
// recurrent ones. `read(offset)` gives the value that lies so many elements into BIAS.
template <class Read>
std::vector<float> split_biases(const benchrnn_problem& problem, const Read& read) {
  const benchrnn_tensor& bias = problem.tensors[BENCHRNN_BIAS];
  const int64_t gates = problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3], width = bias.dims[3];
  const int64_t directions = bias.dims[1], cells = bias.dims[0] * directions;
  std::vector<float> parts(static_cast<size_t>(cells * 2 * gates * width));
  for (int64_t cell = 0; cell < cells; ++cell) {
    const int64_t first = cell / directions * bias.strides[0] + cell % directions * bias.strides[1];
    for (int64_t at = 0; at < gates * width; ++at) {
      const int64_t gate = at / width;
      const int64_t offset = first + gate * bias.strides[2] + at % width * bias.strides[3];
      const int64_t index = cell * 2 * gates * width + at;
      // An LBR cell's candidate has two biases already: gates 2 and 3.
      const bool has_both = bias.dims[2] > gates && gate == gates - 1;
      const BiasParts both = has_both ? BiasParts{read(offset), read(offset + bias.strides[2])}
                                      : split_bias(read(offset), bias.type, index);
      parts[static_cast<size_t>(index)] = both.input;
      parts[static_cast<size_t>(index + gates * width)] = both.recurrent;
    }
  }
  return parts;
}

// For use in create(). DIFF_BIAS, if there is one, becomes row-major with 2 G gates: the gradients
// of the input biases, then those of the recurrent ones. The driver judges them all.
inline void ask_for_both_bias_gradients(benchrnn_problem& problem) {
  benchrnn_tensor& gradient = problem.tensors[BENCHRNN_DIFF_BIAS];
  if (gradient.rank == 0) return;
  gradient.dims[2] = 2 * problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3];
  make_row_major(gradient);
}

}  // namespace benchrnn
