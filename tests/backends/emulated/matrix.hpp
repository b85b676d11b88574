// One gate's weights, or a projection's, and their gradient.
#pragma once

#include <cstddef>
#include <vector>

#include "arithmetic.hpp"
#include "benchrnn/backend.h"

namespace test_backend {

class Matrix {
 public:
  // One row for each input channel. In int8 the rows hold codes, and `scales` has one entry for
  // each column.
  Matrix(const benchrnn_problem& problem, std::vector<Vector> rows, Vector scales);

  // input · W
  [[nodiscard]] Vector times(const Vector& input) const;

  // Adds inputᵀ · diff_output to the gradient, and returns diff_output · Wᵀ.
  Vector backward(const Vector& input, const Vector& diff_output);

  [[nodiscard]] const std::vector<Vector>& gradient() const { return gradient_; }

 private:
  [[nodiscard]] Vector integer_product(const Vector& input) const;

  const benchrnn_problem& problem_;
  Arithmetic arithmetic_;
  std::vector<Vector> rows_, columns_, gradient_;
  Vector scales_;
};

}  // namespace test_backend
