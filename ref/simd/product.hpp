// Products of a matrix of scalars and a vector of Lanes.
#pragma once

#include <cstdint>

#include "ref/lanes.hpp"

namespace benchrnn::ref {

// result[row] += sum over groups and terms of scalar(row, group, term) * vectors[group * terms +
// term]
struct Product {
  const double* scalars;
  int64_t row_stride, term_stride;
  int64_t rows, terms;
  const Lanes* vectors;
  Lanes* result;
  int64_t result_stride = 1;
  bool overwrite = false;
  int64_t groups = 1, group_stride = 0;
};

void multiply(const Product& product);

// A small matrix that maps inputs to outputs.
struct Factor {
  const double* values;
  int64_t inputs, outputs;
  int64_t input_stride, output_stride;

  [[nodiscard]] Factor transposed() const {
    return {values, outputs, inputs, output_stride, input_stride};
  }
};

// output += input * (the top-left corner of outer (x) inner)
void multiply_kronecker(const Factor& outer, const Factor& inner, ConstChannels input,
                        Channels output);

}  // namespace benchrnn::ref
