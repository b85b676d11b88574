// The weights of one layer in one direction, and their gradients.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arithmetic.hpp"
#include "matrix.hpp"
#include "tensor_view.hpp"

namespace test_backend {

struct Layer {
  Layer(const benchrnn_problem& problem, const TensorViews& tensors, int64_t layer,
        int64_t direction);

  // Adds to the gradient tensors, or overwrites them.
  void write_gradients(const TensorViews& tensors) const;

  const benchrnn_problem& problem;
  Arithmetic arithmetic;
  int64_t layer, direction;
  std::vector<Matrix> input_weights, state_weights;  // by gate
  std::optional<Matrix> projection;
  std::vector<Vector> bias, diff_bias;
  std::vector<Vector> peephole, diff_peephole;  // empty when there is none
};

}  // namespace test_backend
