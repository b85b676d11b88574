#include "matrix.hpp"

#include <cstdint>
#include <utility>

namespace test_backend {
namespace {

void add_scaled(Vector& sum, float factor, const Vector& terms) {
  for (size_t index = 0; index < terms.size(); ++index) sum[index] += factor * terms[index];
}

Vector combine(const Vector& factors, const std::vector<Vector>& rows) {
  Vector sum(rows.front().size());
  for (size_t row = 0; row < rows.size(); ++row) add_scaled(sum, factors[row], rows[row]);
  return sum;
}

std::vector<Vector> transpose(const std::vector<Vector>& rows) {
  std::vector<Vector> columns(rows.front().size(), Vector(rows.size()));
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t column = 0; column < columns.size(); ++column) {
      columns[column][row] = rows[row][column];
    }
  }
  return columns;
}

}  // namespace

Matrix::Matrix(const benchrnn_problem& problem, std::vector<Vector> rows, Vector scales)
    : problem_(problem), arithmetic_(problem), rows_(std::move(rows)), scales_(std::move(scales)) {
  if (is_int8(problem)) return;
  for (Vector& row : rows_) row = arithmetic_.stored(row);
  if (problem.purpose != BENCHRNN_GRADIENTS) return;
  columns_ = transpose(rows_);
  gradient_.assign(rows_.size(), Vector(columns_.size()));
}

Vector Matrix::times(const Vector& input) const {
  return is_int8(problem_) ? integer_product(input) : combine(arithmetic_.stored(input), rows_);
}

// (Σ code · w − shift · Σ w) / (data scale · weight scale), with both sums in s32.
Vector Matrix::integer_product(const Vector& input) const {
  const Vector codes = arithmetic_.quantize(input);
  const size_t width = scales_.size();
  std::vector<int32_t> products(width);
  std::vector<int32_t> weights(width);
  for (size_t row = 0; row < rows_.size(); ++row) {
    const auto code = static_cast<int32_t>(codes[row]);
    for (size_t column = 0; column < width; ++column) {
      const auto weight = static_cast<int32_t>(rows_[row][column]);
      products[column] += code * weight;
      weights[column] += weight;
    }
  }
  const benchrnn_quantization& quantization = problem_.quantization;
  Vector sum(width);
  for (size_t column = 0; column < width; ++column) {
    sum[column] = static_cast<float>(products[column]) -
                  (quantization.data_shift * static_cast<float>(weights[column]));
  }
  return sum / (scales_ * quantization.data_scale);
}

Vector Matrix::backward(const Vector& input, const Vector& diff_output) {
  const Vector left = arithmetic_.stored(input);
  const Vector right = arithmetic_.stored(diff_output);
  for (size_t row = 0; row < gradient_.size(); ++row) add_scaled(gradient_[row], left[row], right);
  return combine(right, columns_);
}

}  // namespace test_backend
