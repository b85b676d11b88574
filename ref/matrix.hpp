// One gate's weights, in the forms that the reference can multiply by.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ref/lanes.hpp"
#include "ref/simd/product.hpp"
#include "ref/tensor.hpp"

namespace benchrnn::ref {

enum class Flow : uint8_t { forward, backward };

class Matrix {
 public:
  virtual ~Matrix() = default;
  // Forward: output += input * W. Backward: output += input * transpose(W). Only the first `lanes`
  // lanes need be computed.
  virtual void multiply_add(Flow flow, ConstChannels input, Channels output, int lanes) const = 0;
  // One input's weight for each output.
  virtual void read_row(int64_t input, std::span<double> weights) const = 0;
};

// Weights as they stand in a tensor, whose third axis is the inputs.
class PlainMatrix final : public Matrix {
 public:
  PlainMatrix(const View& tensor, int64_t first_line);
  void multiply_add(Flow flow, ConstChannels input, Channels output, int lanes) const override;
  void read_row(int64_t input, std::span<double> weights) const override;

 private:
  Type type_;
  const std::byte* weights_;
  int64_t inputs_, outputs_, input_stride_, output_stride_;
  std::vector<float> copy_;  // if neither inputs nor outputs are adjacent
};

// The top-left corner of outer (x) inner, which costs about 2 / sqrt(outputs) of a plain product.
class KroneckerMatrix final : public Matrix {
 public:
  KroneckerMatrix(int64_t inputs, int64_t outputs);
  void multiply_add(Flow flow, ConstChannels input, Channels output, int lanes) const override;
  void read_row(int64_t input, std::span<double> weights) const override;

  [[nodiscard]] const Factor& outer() const { return outer_; }
  [[nodiscard]] const Factor& inner() const { return inner_; }
  // Both row-major.
  void assign(std::span<const float> outer, std::span<const float> inner);
  // As read_row, in either precision.
  template <class Real>
  void expand_row(int64_t input, std::span<Real> weights) const {
    const double* outer = outer_.values + input / inner_.inputs * outer_.outputs;
    const double* inner = inner_.values + input % inner_.inputs * inner_.outputs;
    for (size_t first = 0; first < weights.size(); first += inner_.outputs, ++outer) {
      const size_t count = std::min<size_t>(inner_.outputs, weights.size() - first);
      for (size_t at = 0; at < count; ++at)
        weights[first + at] = static_cast<Real>(*outer * inner[at]);
    }
  }

 private:
  Factor outer_{}, inner_{};
  std::vector<double> values_;
};

// 8-bit weights, each output channel divided by its scale. Forward only.
class DequantizedMatrix final : public Matrix {
 public:
  // One scale for each output, or one for all.
  DequantizedMatrix(std::shared_ptr<const Matrix> integers, std::span<const float> scales);
  void multiply_add(Flow flow, ConstChannels input, Channels output, int lanes) const override;
  void read_row(int64_t input, std::span<double> weights) const override;

 private:
  [[nodiscard]] double reciprocal(size_t output) const {
    return reciprocals_[reciprocals_.size() == 1 ? 0 : output];
  }

  std::shared_ptr<const Matrix> integers_;
  std::vector<double> reciprocals_;
};

}  // namespace benchrnn::ref
