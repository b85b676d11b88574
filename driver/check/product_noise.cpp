#include "driver/check/product_noise.hpp"

#include <algorithm>
#include <numeric>

namespace benchrnn {

const WeightSizes& WeightSizeCache::of(const ref::Matrix& matrix, size_t inputs, size_t outputs) {
  const std::scoped_lock lock(mutex_);
  WeightSizes& sizes = sizes_[&matrix];
  if (!sizes.by_input.empty()) return sizes;
  sizes = {std::vector<double>(inputs), std::vector<double>(outputs)};
  std::vector<double> row(outputs);
  for (size_t input = 0; input < inputs; ++input) {
    matrix.read_row(static_cast<int64_t>(input), row);
    for (size_t at = 0; at < outputs; ++at) sizes.by_output[at] += row[at] *= row[at];
    sizes.by_input[input] = std::reduce(row.begin(), row.end());
  }
  const double total = std::reduce(sizes.by_input.begin(), sizes.by_input.end());
  for (double& size : sizes.by_output) size = total > 0 ? size / total : 0;
  return sizes;
}

void multiply_add_in_order(const ref::Matrix& matrix, ref::Flow flow, const ref::Lanes& scale,
                           ref::ConstChannels input, ref::Channels output) {
  const auto scaled = [&](ref::ConstChannels values) {
    std::vector<Floats> floats(values.size());
    for (size_t at = 0; at < values.size(); ++at)
      floats[at] = __builtin_convertvector(values[at] * scale, Floats);
    return floats;
  };
  const std::vector<Floats> terms = scaled(input);
  std::vector<Floats> sums = scaled(output);
  const bool is_forward = flow == ref::Flow::forward;
  std::vector<double> weights(is_forward ? sums.size() : terms.size());
  for (size_t row = 0; row < (is_forward ? terms.size() : sums.size()); ++row) {
    matrix.read_row(static_cast<int64_t>(row), weights);
    for (size_t at = 0; at < weights.size(); ++at) {
      const auto weight = static_cast<float>(weights[at]);
      Floats& sum = sums[is_forward ? at : row];
      const Floats& term = terms[is_forward ? row : at];
      // Lane by lane: GCC would spread the weight over a vector in memory, and wait for each store.
      for (int lane = 0; lane < ref::kLanes; ++lane) sum[lane] += term[lane] * weight;
    }
  }
  for (size_t at = 0; at < sums.size(); ++at)
    output[at] = __builtin_convertvector(sums[at], ref::Lanes) / scale;
}

}  // namespace benchrnn
