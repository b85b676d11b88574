// The activation functions: ONNX's eleven, of which tanh and sigmoid are the usual two.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ref/lanes.hpp"

namespace benchrnn::ref {

enum class FunctionKind : uint8_t {
  relu,
  tanh,
  sigmoid,
  affine,
  leaky_relu,
  thresholded_relu,
  scaled_tanh,
  hard_sigmoid,
  elu,
  softsign,
  softplus,
};

struct FunctionFacts {
  std::string_view name;
  int parameters;     // none, alpha, or alpha and beta
  float alpha, beta;  // their defaults
  bool is_bounded;    // within -1 and 1
  double (*of)(double x, double alpha, double beta);
};

// In FunctionKind's order.
std::span<const FunctionFacts> all_functions();

struct Function {
  FunctionKind kind = FunctionKind::tanh;
  float alpha = 0, beta = 0;  // 0 if it takes none

  bool operator==(const Function&) const = default;
  [[nodiscard]] const FunctionFacts& facts() const {
    return all_functions()[static_cast<size_t>(kind)];
  }
  [[nodiscard]] bool is_bounded() const { return facts().is_bounded; }
};

struct ClippedFunction : Function {
  float clip = 0;  // the bound on the size of its input; 0 for none

  // Whether it is a plain tanh or sigmoid.
  [[nodiscard]] bool is_smooth() const {
    return clip == 0 && (kind == FunctionKind::tanh || kind == FunctionKind::sigmoid);
  }
  void apply(Channels values) const;
};

}  // namespace benchrnn::ref
