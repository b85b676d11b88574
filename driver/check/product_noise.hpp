// What the noisy runs need to know of a matrix product's terms.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "ref/model.hpp"

namespace benchrnn {

// Eight lanes in f32, for sums that round as a kernel's do.
using Floats = float __attribute__((vector_size(ref::kLanes * sizeof(float))));

// A weight's square is taken as by_input * by_output.
struct WeightSizes {
  std::vector<double> by_input, by_output;
};

// Measures each matrix once. It may be used on several threads.
class WeightSizeCache {
 public:
  const WeightSizes& of(const ref::Matrix& matrix, size_t inputs, size_t outputs);

 private:
  std::mutex mutex_;
  std::map<const ref::Matrix*, WeightSizes> sizes_;
};

// As Matrix::multiply_add, but in f32 and one term after another, as the least accurate correct
// kernel does. Equal terms then all round the same way. Each lane's values are multiplied by its
// `scale` meanwhile, so that each lane rounds in its own way.
void multiply_add_in_order(const ref::Matrix& matrix, ref::Flow flow, const ref::Lanes& scale,
                           ref::ConstChannels input, ref::Channels output);

}  // namespace benchrnn
