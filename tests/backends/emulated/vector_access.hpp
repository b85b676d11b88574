// Reads and writes a tensor along its last axis.
#pragma once

#include <cstdint>

#include "tensor_view.hpp"
#include "vector.hpp"

namespace test_backend {

inline Vector read_vector(const TensorView& tensor, Index first, int64_t count) {
  Vector values(count);
  for (float& value : values) {
    value = tensor.get(first);
    ++first[tensor.rank() - 1];
  }
  return values;
}

inline Vector read_vector(const TensorView& tensor, const Index& first) {
  return read_vector(tensor, first, tensor.channels());
}

inline void write_vector(const TensorView& tensor, Index first, const Vector& values) {
  for (const float value : values) {
    tensor.set(first, value);
    ++first[tensor.rank() - 1];
  }
}

}  // namespace test_backend
