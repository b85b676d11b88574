#pragma once

#include <span>

#include "ref/lanes.hpp"

namespace benchrnn::ref {

void apply_logistic(Channels values);
void apply_tanh(Channels values);

// value += random * (absolute + relative * |value|), with one of `random` for each lane of each
// value. One that is then larger than `highest` becomes NaN.
void perturb(Channels values, const double* random, const Lanes& absolute, const Lanes& relative,
             const Lanes& highest);

// sums[index % sums.size()] += multipliers[index] * values[index]
void fold(std::span<const double> values, const double* multipliers, std::span<double> sums);

}  // namespace benchrnn::ref
