// Trained models have values that normal data never reaches, and kernels break on them. So a few
// channels of each layer are made hard, and one row starts from exact zeros.
#pragma once

#include <span>

#include "driver/model/case.hpp"

namespace benchrnn {

// Changes one generated line of the tensor, in real units. `index` is that of its first element.
void add_hard_values(const Case& c, const ref::Problem& problem, ref::Tensor tensor,
                     const ref::Index& index, std::span<float> values);

}  // namespace benchrnn
