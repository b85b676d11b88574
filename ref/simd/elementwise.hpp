#pragma once

#include <span>

#include "ref/lanes.hpp"

namespace benchrnn::ref {

void apply_logistic(Channels values);
void apply_tanh(Channels values);

// sums[index % sums.size()] += multipliers[index] * values[index]
void fold(std::span<const double> values, const double* multipliers, std::span<double> sums);

}  // namespace benchrnn::ref
