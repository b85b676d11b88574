// Where, and to what, the emulated kernel rounds. All else is computed in f32.
#pragma once

#include <valarray>

#include "benchrnn/backend.h"
#include "precision.hpp"

namespace test_backend {

using Vector = std::valarray<float>;

template <class Function>
Vector map(Vector values, const Function& function) {
  for (float& value : values) value = function(value);
  return values;
}

inline Vector round_to(Precision precision, const Vector& values) {
  return map(values, [&](float value) { return round_to(precision, value); });
}

class Arithmetic {
 public:
  explicit Arithmetic(const benchrnn_problem& problem) : problem_(problem) {}

  // A state, a gate, a gate's gradient, or an operand of a product.
  [[nodiscard]] Vector stored(const Vector& values) const {
    return is_int8(problem_) ? dequantize(quantize(values))
                             : round_to(precision_of(problem_), values);
  }

  // Where the problem has no cell state tensor, the bias has the type that it would have.
  [[nodiscard]] Vector stored_cell(const Vector& values) const {
    const benchrnn_tensor& cell = problem_.tensors[BENCHRNN_SRC_ITER_C];
    const benchrnn_tensor& like = cell.rank > 0 ? cell : problem_.tensors[BENCHRNN_BIAS];
    return round_to(precision_of(like.type), values);
  }

  // The gradient of a state, as it passes between steps and layers.
  [[nodiscard]] Vector stored_gradient(const Vector& values) const {
    return round_to(precision_of(problem_.tensors[BENCHRNN_DIFF_SRC_LAYER].type), values);
  }

  [[nodiscard]] Vector quantize(const Vector& values) const {
    return saturate(values * problem_.quantization.data_scale + problem_.quantization.data_shift);
  }

  [[nodiscard]] Vector saturate(const Vector& codes) const {
    const benchrnn_type type = problem_.tensors[BENCHRNN_SRC_LAYER].type;
    return map(codes, [&](float code) { return round_and_saturate(type, code); });
  }

  // A sum of codes holds the shift once for each term.
  [[nodiscard]] Vector dequantize(const Vector& codes, float terms = 1) const {
    return (codes - terms * problem_.quantization.data_shift) / problem_.quantization.data_scale;
  }

 private:
  const benchrnn_problem& problem_;
};

}  // namespace test_backend
