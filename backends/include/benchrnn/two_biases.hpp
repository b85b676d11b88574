// For a library with two biases, such as cuDNN, PyTorch or an ONNX runtime. The driver gives their
// sum. A backend splits it, so that the library has to use both, and brings back both gradients.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "benchrnn/module.hpp"

namespace benchrnn {

struct BiasParts {
  float input, recurrent;
};

// Both parts are exact in `type`, and so is their sum. Each has a quarter to three quarters of the
// bias, by a share that varies with the element's index. An LBR cell's candidate is not split: its
// input bias is BIAS's gate 2, and its recurrent one gate 3.
inline BiasParts split_bias(float bias, benchrnn_type type, int64_t index) {
  if (bias == 0 || !std::isfinite(bias)) return {bias, 0};
  const int bits = type == BENCHRNN_BF16 ? 8 : type == BENCHRNN_F16 ? 11 : 24;
  const int least_exponent = type == BENCHRNN_F16 ? -14 : -126;
  const double unit = std::ldexp(1.0, std::max(std::ilogb(bias), least_exponent) + 1 - bits);
  const double share = 0.25 + static_cast<double>(index * 40503 % 65536) / 131072;
  const auto input = static_cast<float>(std::round(bias * share / unit) * unit);
  return {input, bias - input};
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
