// The tensors of an RNN primitive, and views of their memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ref/number.hpp"
#include "ref/problem.hpp"

namespace benchrnn::ref {

// The gradients follow, in the same order.
enum class Tensor : uint8_t {
  src_layer,
  attention,
  src_iter,
  src_iter_c,
  weights_layer,
  weights_iter,
  weights_peephole,
  weights_projection,
  bias,
  dst_layer,
  dst_iter,
  dst_iter_c,
};

inline constexpr size_t kForwardTensorCount = 12;
inline constexpr size_t kTensorCount = 2 * kForwardTensorCount;

constexpr size_t index_of(Tensor tensor) { return static_cast<size_t>(tensor); }
constexpr bool is_gradient(Tensor tensor) { return index_of(tensor) >= kForwardTensorCount; }
constexpr Tensor diff(Tensor tensor) { return Tensor(index_of(tensor) + kForwardTensorCount); }
constexpr Tensor primal(Tensor tensor) { return Tensor(index_of(tensor) % kForwardTensorCount); }

inline constexpr auto kTensors = [] {
  std::array<Tensor, kTensorCount> all{};
  for (size_t index = 0; index < kTensorCount; ++index) all[index] = Tensor(index);
  return all;
}();

template <class Value>
struct PerTensor : std::array<Value, kTensorCount> {
  Value& operator[](Tensor tensor) { return this->data()[index_of(tensor)]; }
  const Value& operator[](Tensor tensor) const { return this->data()[index_of(tensor)]; }
};

enum class Role : uint8_t { source, parameter, result };

inline constexpr size_t kMaxRank = 5;
using Index = std::array<int64_t, kMaxRank>;

std::string name_of(Tensor tensor);
Role role_of(Tensor tensor);
std::span<const std::string_view> axes_of(Tensor tensor);
Index dims_of(Tensor tensor, const Problem& problem);
bool is_present(Tensor tensor, const Problem& problem);
// Whether a backend writes the tensor.
bool is_output(Tensor tensor);

// A tensor in somebody else's memory, read and written a line at a time. A line runs along the
// last axis, and lines are numbered in row-major order whatever the layout.
struct View {
  std::byte* data = nullptr;
  Type type = Type::f32;
  int rank = 0;  // 0: absent
  Index dims{}, strides{};

  static View dense(Tensor tensor, const Problem& problem, Type type);

  explicit operator bool() const { return rank != 0; }
  [[nodiscard]] int64_t width() const { return dims[rank - 1]; }
  [[nodiscard]] int64_t lines() const;
  [[nodiscard]] int64_t elements() const { return lines() * width(); }
  [[nodiscard]] Index index_of(int64_t line, int64_t channel) const;
  [[nodiscard]] std::byte* address(const Index& index) const;
  void read(int64_t line, int64_t first_channel, std::span<double> values) const;
  // The values must be exact in the view's type.
  void write(const Index& first, std::span<const float> values) const;
};

}  // namespace benchrnn::ref
