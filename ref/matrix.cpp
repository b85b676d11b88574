#include "ref/matrix.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace benchrnn::ref {
namespace {

template <class Values>
double mean_square(const Values& values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                               [](double value) { return value * value; }) /
         static_cast<double>(values.size());
}

int64_t inner_size(int64_t size) {
  return static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(size))));
}

Factor row_major(int64_t inputs, int64_t outputs) { return {nullptr, inputs, outputs, outputs, 1}; }

}  // namespace

PlainMatrix::PlainMatrix(const View& tensor, int64_t first_line, int64_t line_stride,
                         int64_t inputs)
    : tensor_(tensor), first_line_(first_line), line_stride_(line_stride), inputs_(inputs) {
  std::vector<double> row(tensor.width());
  for (int64_t input = 0; input < inputs; ++input) {
    tensor.read(first_line + input * line_stride, 0, row);
    rms_ += mean_square(row);
  }
  rms_ = std::sqrt(rms_ / static_cast<double>(inputs));
}

void PlainMatrix::multiply_add(Flow flow, ConstChannels input, Channels output) const {
  constexpr int64_t kTileInputs = 24, kTileOutputs = 264;
  std::array<double, kTileInputs * kTileOutputs> tile;
  for (int64_t top = 0; top < inputs_; top += kTileInputs) {
    const int64_t height = std::min(kTileInputs, inputs_ - top);
    for (int64_t left = 0; left < tensor_.width(); left += kTileOutputs) {
      const int64_t width = std::min(kTileOutputs, tensor_.width() - left);
      for (int64_t row = 0; row < height; ++row) {
        tensor_.read(first_line_ + (top + row) * line_stride_, left,
                     std::span(tile).subspan(row * kTileOutputs, width));
      }
      multiply(
          flow == Flow::forward
              ? Product{tile.data(), 1, kTileOutputs, width, height, &input[top], &output[left]}
              : Product{tile.data(), kTileOutputs, 1, height, width, &input[left], &output[top]});
    }
  }
}

KroneckerMatrix::KroneckerMatrix(int64_t inputs, int64_t outputs)
    : inner_(row_major(inner_size(inputs), inner_size(outputs))) {
  outer_ = row_major((inputs - 1) / inner_.inputs + 1, (outputs - 1) / inner_.outputs + 1);
}

void KroneckerMatrix::assign(std::span<const float> outer, std::span<const float> inner) {
  values_.resize(outer.size() + inner.size());
  std::ranges::copy(inner, std::ranges::copy(outer, values_.begin()).out);
  outer_.values = values_.data();
  inner_.values = values_.data() + outer.size();
  rms_ = std::sqrt(mean_square(outer) * mean_square(inner));
}

void KroneckerMatrix::multiply_add(Flow flow, ConstChannels input, Channels output) const {
  if (flow == Flow::forward) {
    multiply_kronecker(outer_, inner_, input, output);
  } else {
    multiply_kronecker(outer_.transposed(), inner_.transposed(), input, output);
  }
}

void KroneckerMatrix::expand_row(int64_t input, std::span<float> weights) const {
  const double* outer = outer_.values + input / inner_.inputs * outer_.outputs;
  const double* inner = inner_.values + input % inner_.inputs * inner_.outputs;
  for (size_t first = 0; first < weights.size(); first += inner_.outputs, ++outer) {
    const size_t count = std::min<size_t>(inner_.outputs, weights.size() - first);
    for (size_t at = 0; at < count; ++at)
      weights[first + at] = static_cast<float>(*outer * inner[at]);
  }
}

DequantizedMatrix::DequantizedMatrix(std::shared_ptr<const Matrix> integers,
                                     std::span<const float> scales)
    : integers_(std::move(integers)) {
  for (const double scale : scales) reciprocals_.push_back(1 / scale);
  rms_ = integers_->rms() * std::sqrt(mean_square(reciprocals_));
}

void DequantizedMatrix::multiply_add(Flow flow, ConstChannels input, Channels output) const {
  const LaneArray sums(output.size());
  std::ranges::fill(sums.first(output.size()), Lanes{});
  integers_->multiply_add(flow, input, sums.first(output.size()));
  const size_t step = reciprocals_.size() == 1 ? 0 : 1;
  for (size_t at = 0; at < output.size(); ++at) {
    output[at] += sums.data()[at] * reciprocals_[at * step];
  }
}

}  // namespace benchrnn::ref
