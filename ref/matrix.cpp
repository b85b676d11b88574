#include "ref/matrix.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>

#include "ref/pieces.hpp"
#include "ref/simd/convert.hpp"
#include "ref/simd/dense.hpp"

namespace benchrnn::ref {
namespace {

constexpr int64_t kPieceWeights = 1 << 15;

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
  if (input_stride_ == 1 || output_stride_ == 1) return;
  std::vector<double> row(outputs_);
  for (int64_t input = 0; input < inputs_; ++input) {
    PlainMatrix::read_row(input, row);
    copy_.insert(copy_.end(), row.begin(), row.end());
  }
  type_ = Type::f32;
  weights_ = reinterpret_cast<const std::byte*>(copy_.data());
  input_stride_ = outputs_;
  output_stride_ = 1;
}

void PlainMatrix::read_row(int64_t input, std::span<double> weights) const {
  decode(type_, weights_ + input * input_stride_ * format_of(type_).bytes, output_stride_, weights);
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
}

void KroneckerMatrix::multiply_add(Flow flow, ConstChannels input, Channels output,
                                   int /*lanes*/) const {
  if (flow == Flow::forward) {
    multiply_kronecker(outer_, inner_, input, output);
  } else {
    multiply_kronecker(outer_.transposed(), inner_.transposed(), input, output);
  }
}

void KroneckerMatrix::read_row(int64_t input, std::span<double> weights) const {
  expand_row(input, weights);
}

DequantizedMatrix::DequantizedMatrix(std::shared_ptr<const Matrix> integers,
                                     std::span<const float> scales)
    : integers_(std::move(integers)) {
  for (const double scale : scales) reciprocals_.push_back(1 / scale);
}

void DequantizedMatrix::read_row(int64_t input, std::span<double> weights) const {
  integers_->read_row(input, weights);
  for (size_t at = 0; at < weights.size(); ++at) weights[at] *= reciprocal(at);
}

void DequantizedMatrix::multiply_add(Flow flow, ConstChannels input, Channels output,
                                     int lanes) const {
  const LaneArray sums = LaneArray::zeros(output.size());
  integers_->multiply_add(flow, input, sums.first(output.size()), lanes);
  for (size_t at = 0; at < output.size(); ++at) {
    add_scaled(output[at], reciprocal(at), sums.data()[at]);
  }
}

}  // namespace benchrnn::ref
