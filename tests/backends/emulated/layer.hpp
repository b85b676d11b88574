// The weights of one layer in one direction, and their gradients.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arithmetic.hpp"
#include "gradient.hpp"
#include "matrix.hpp"
#include "tensor_view.hpp"

namespace test_backend {

struct Layer {
  Layer(const Arithmetic& arithmetic, const TensorViews& tensors, int64_t layer, int64_t direction);

  // Adds to the gradient tensors, or overwrites them.
  void write_gradients(const TensorViews& tensors) const;

  const benchrnn_problem& problem;
  const Arithmetic& arithmetic;
  const Variant& variant;
  PlantedBug& bug;
  int64_t layer, direction;
  std::vector<Matrix> input_weights, state_weights;  // by gate
  std::optional<Matrix> projection;
  std::vector<Vector> bias, peephole;  // the peephole is empty when there is none
  std::vector<Gradient> diff_bias, diff_peephole;
};

}  // namespace test_backend
