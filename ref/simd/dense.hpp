// Products of a few rows of f64 with a matrix as it is stored.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ref/number.hpp"

namespace benchrnn::ref {

// result[row][column] += sum over terms of rows[row][term] * matrix(term, column)
struct DenseProduct {
  Type type;
  const std::byte* matrix;
  int64_t terms, columns;
  int64_t term_stride, column_stride;  // one of them is 1
  int row_count;                       // even
  const double* rows;
  double* result;
  int64_t result_pitch;
};

void multiply_dense(const DenseProduct& product);

}  // namespace benchrnn::ref
