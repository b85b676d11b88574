// How large the generated values are. The recurrence must contract, and the signal must neither die
// nor amplify noise on its way up the layers; otherwise no threshold could tell right from wrong.
#pragma once

#include "driver/model/case.hpp"
#include "ref/tensor.hpp"

namespace benchrnn {

// Without VNNI, oneDNN adds pairs of u8 * s8 products in 16 bits.
inline constexpr float kLargestInt8Weight = 64;

// The case's problem with what is drawn from the seed: lengths and int8 scales.
ref::Problem complete_problem(const Case& c);

// Whether hidden ReLU layers get a large bias, and so need smaller weights: see hard_values.cpp.
bool avoids_kink(const Case& c);

struct WeightSize {
  double gain;          // the weights' rms times the root of the number of inputs
  double largest_norm;  // a bound on the matrix's spectral norm; 0 for none
};
WeightSize weight_size(const Case& c, ref::Tensor weights, int64_t layer);

// The standard deviation of any other input, in real units.
float deviation_of(const ref::Problem& problem, ref::Tensor tensor);

// Names for the streams of random numbers, beyond the tensors' own.
enum class Stream : uint8_t { lengths = ref::kTensorCount, scales, saturation, off_grid, hard };

}  // namespace benchrnn
