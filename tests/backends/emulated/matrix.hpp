// One gate's weights, or a projection's, and their gradient.
#pragma once

#include <cstddef>
#include <vector>

#include "arithmetic.hpp"
#include "gradient.hpp"

namespace test_backend {

class Matrix {
 public:
  // One row for each input channel. In int8 the rows hold codes, and `scales` has one entry for
  // each column.
  Matrix(const Arithmetic& arithmetic, std::vector<Vector> rows, Vector scales);

  // input · W, and start + input · W
  [[nodiscard]] Vector times(const Vector& input) const;
  [[nodiscard]] Vector times(const Vector& input, Vector start) const;

  // Adds inputᵀ · diff_output to the gradient, and returns diff_output · Wᵀ.
  Vector backward(const Vector& input, const Vector& diff_output);

  [[nodiscard]] const Gradient& gradient() const { return gradient_; }

 private:
  [[nodiscard]] Vector integer_product(const Vector& input) const;

  const Arithmetic& arithmetic_;
  std::vector<Vector> rows_, columns_;
  Gradient gradient_;
  Vector scales_;
};

}  // namespace test_backend
