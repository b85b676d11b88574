#include "matrix.hpp"

#include <cstdint>
#include <span>
#include <utility>

namespace test_backend {
namespace {

std::span<const float> elements(const Vector& values) {
  return {std::begin(values), values.size()};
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

Matrix::Matrix(const Arithmetic& arithmetic, std::vector<Vector> rows, Vector scales)
    : arithmetic_(arithmetic),
      rows_(std::move(rows)),
      gradient_(arithmetic),
      scales_(std::move(scales)) {
  if (is_int8(arithmetic.problem)) return;
  for (Vector& row : rows_) row = arithmetic_.stored(row);
  if (arithmetic.problem.purpose == BENCHRNN_GRADIENTS) columns_ = transpose(rows_);
}

Vector Matrix::times(const Vector& input) const {
  return times(input, Vector(rows_.front().size()));
}

Vector Matrix::times(const Vector& input, Vector start) const {
  const Vector operand = arithmetic_.bug.at(Hook::operand, input);
  if (is_int8(arithmetic_.problem)) return start + integer_product(operand);
  return arithmetic_.sum(Hook::accumulator, elements(arithmetic_.stored(operand)), rows_,
                         std::move(start));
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
  const benchrnn_quantization& quantization = arithmetic_.problem.quantization;
  Vector sum(width);
  for (size_t column = 0; column < width; ++column) {
    sum[column] = static_cast<float>(products[column]) -
                  (quantization.data_shift * static_cast<float>(weights[column]));
  }
  return sum / (scales_ * quantization.data_scale);
}

Vector Matrix::backward(const Vector& input, const Vector& diff_output) {
  const Vector right = arithmetic_.stored(diff_output);
  gradient_.add(arithmetic_.stored(input), right);
  return arithmetic_.sum(Hook::diff_accumulator,
                         elements(arithmetic_.bug.at(Hook::diff_operand, right)), columns_,
                         Vector(rows_.size()));
}

}  // namespace test_backend
