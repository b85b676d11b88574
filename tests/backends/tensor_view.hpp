// The elements of a strided tensor of any type, as floats. An 8-bit element is its integer code.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "benchrnn/module.hpp"
#include "precision.hpp"

namespace test_backend {

using Index = std::array<int64_t, BENCHRNN_MAX_RANK>;

class TensorView {
 public:
  TensorView() = default;
  TensorView(const benchrnn_tensor& layout, void* data)
      : layout_(layout), data_(static_cast<std::byte*>(data)) {}

  explicit operator bool() const { return layout_.rank > 0; }
  [[nodiscard]] const benchrnn_tensor& layout() const { return layout_; }
  [[nodiscard]] benchrnn_type type() const { return layout_.type; }
  [[nodiscard]] int rank() const { return layout_.rank; }
  [[nodiscard]] int64_t size(int axis) const { return layout_.dims[axis]; }
  [[nodiscard]] int64_t channels() const { return size(rank() - 1); }
  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] int64_t element_bytes() const {
    return static_cast<int64_t>(benchrnn::element_bytes(type()));
  }

  [[nodiscard]] std::byte* address(const Index& index) const {
    int64_t offset = 0;
    for (int axis = 0; axis < rank(); ++axis) offset += index[axis] * layout_.strides[axis];
    return data_ + (offset * element_bytes());
  }

  [[nodiscard]] float get(const Index& index) const { return decode(address(index)); }

  [[nodiscard]] float decode(const std::byte* element) const {
    switch (type()) {
      case BENCHRNN_F32: return read<float>(element);
      case BENCHRNN_BF16: return std::bit_cast<float>(uint32_t{read<uint16_t>(element)} << 16U);
      case BENCHRNN_F16: return static_cast<float>(read<_Float16>(element));
      case BENCHRNN_U8: return read<uint8_t>(element);
      default: return read<int8_t>(element);
    }
  }

  // Rounds to the tensor's type.
  void set(const Index& index, float value) const {
    std::byte* element = address(index);
    switch (type()) {
      case BENCHRNN_F32: write(element, value); break;
      case BENCHRNN_BF16: write(element, high_half(round_to(Precision::bf16, value))); break;
      case BENCHRNN_F16: write(element, static_cast<_Float16>(value)); break;
      case BENCHRNN_U8:
        write(element, static_cast<uint8_t>(round_and_saturate(type(), value)));
        break;
      default: write(element, static_cast<int8_t>(round_and_saturate(type(), value)));
    }
  }

 private:
  template <class Element>
  static Element read(const std::byte* element) {
    Element value;
    std::memcpy(&value, element, sizeof value);
    return value;
  }

  template <class Element>
  static void write(std::byte* element, Element value) {
    std::memcpy(element, &value, sizeof value);
  }

  static uint16_t high_half(float value) {
    return static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16U);
  }

  benchrnn_tensor layout_{};
  std::byte* data_ = nullptr;
};

using TensorViews = std::array<TensorView, BENCHRNN_TENSOR_COUNT>;

inline TensorViews view_tensors(const benchrnn_problem& problem, void* const* data) {
  TensorViews views;
  for (size_t id = 0; id < views.size(); ++id) views[id] = {problem.tensors[id], data[id]};
  return views;
}

}  // namespace test_backend
