// A jump that may go either way loosens its row, but it moves many elements at once. So there an
// element must also be like its neighbours.
#pragma once

#include <span>

#include "driver/check/findings.hpp"
#include "driver/check/row_noise.hpp"
#include "ref/model.hpp"

namespace benchrnn {

// The distance between two int8 levels in the tensor; 0 if it holds none.
double level_of(const ref::Model& model, ref::Tensor tensor);

// `actual` is the row's part of the tensor, in the order of `noise`.
void find_lone_errors(const ref::Model& model, ref::Tensor tensor, int64_t row,
                      const RowNoise& noise, std::span<const double> actual, Mismatch& mismatch);

}  // namespace benchrnn
