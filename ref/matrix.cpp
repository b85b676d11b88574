#include "ref/matrix.hpp"

#include <omp.h>

#include <algorithm>

#include <cmath>
#include <numeric>

#include "ref/pieces.hpp"
#include "ref/simd/convert.hpp"
#include "ref/simd/dense.hpp"

namespace benchrnn::ref {
namespace {

constexpr int64_t kPieceWeights = 1 << 15;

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

PlainMatrix::PlainMatrix(const View& tensor, int64_t first_line)
    : type_(tensor.type),
      weights_(tensor.address(tensor.index_of(first_line, 0))),
      inputs_(tensor.dims[2]),
      outputs_(tensor.width()),
      input_stride_(tensor.strides[2]),
      output_stride_(tensor.strides[tensor.rank - 1]) {
  const bool is_by_outputs = input_stride_ != 1,
             is_scattered = is_by_outputs && output_stride_ != 1;
  const int64_t lines = is_by_outputs ? inputs_ : outputs_;
  const int64_t line_bytes = (is_by_outputs ? input_stride_ : output_stride_) *
                             static_cast<int64_t>(format_of(type_).bytes);
  std::vector<double> line(inputs_ * outputs_ / lines);
  for (int64_t at = 0; at < lines; ++at) {
    decode(type_, weights_ + at * line_bytes, is_by_outputs ? output_stride_ : 1, line);
    rms_ += mean_square(line);
    if (is_scattered) copy_.insert(copy_.end(), line.begin(), line.end());
  }
  rms_ = std::sqrt(rms_ / static_cast<double>(lines));
  if (!is_scattered) return;
  type_ = Type::f32;
  weights_ = reinterpret_cast<const std::byte*>(copy_.data());
  input_stride_ = outputs_;
  output_stride_ = 1;
}

void PlainMatrix::multiply_add(Flow flow, ConstChannels input, Channels output, int lanes) const {
  const bool is_forward = flow == Flow::forward;
  const int64_t terms = std::ssize(input), columns = std::ssize(output);
  const int rows = lanes + lanes % 2;
  std::vector<double> by_rows(rows * terms), result(rows * columns);
  for (int64_t at = 0; at < terms; ++at) {
    for (int row = 0; row < rows; ++row) by_rows[row * terms + at] = input[at][row];
  }
  const int64_t column_stride = is_forward ? output_stride_ : input_stride_;
  const auto multiply_piece = [&](int64_t first, int64_t last) {
    multiply_dense({type_, weights_ + first * column_stride * format_of(type_).bytes, terms,
                    last - first, is_forward ? input_stride_ : output_stride_, column_stride, rows,
                    by_rows.data(), &result[first], columns});
  };
  // With one block of rows, this is the only work for the other threads.
  const int64_t pieces =
      omp_in_parallel() != 0
          ? 1
          : std::clamp<int64_t>(terms * columns / kPieceWeights, 1, omp_get_max_threads());
  in_pieces(columns, ((columns - 1) / pieces / kLanes + 1) * kLanes, multiply_piece);
  for (int64_t at = 0; at < columns; ++at) {
    for (int row = 0; row < rows; ++row) output[at][row] += result[row * columns + at];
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

void KroneckerMatrix::multiply_add(Flow flow, ConstChannels input, Channels output,
                                   int /*lanes*/) const {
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

void DequantizedMatrix::multiply_add(Flow flow, ConstChannels input, Channels output,
                                     int lanes) const {
  const LaneArray sums(output.size());
  std::ranges::fill(sums.first(output.size()), Lanes{});
  integers_->multiply_add(flow, input, sums.first(output.size()), lanes);
  const size_t step = reciprocals_.size() == 1 ? 0 : 1;
  for (size_t at = 0; at < output.size(); ++at) {
    add_scaled(output[at], reciprocals_[at * step], sums.data()[at]);
  }
}

}  // namespace benchrnn::ref
