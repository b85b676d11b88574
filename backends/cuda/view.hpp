// A strided view of device memory, with three axes.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "benchrnn/module.hpp"

namespace benchrnn::cuda {

// NOLINTBEGIN(modernize-avoid-c-arrays): device code cannot call std::array's members.
struct View {
  std::byte* data = nullptr;  // null: the tensor is absent
  benchrnn_type type = BENCHRNN_F32;
  int64_t dims[3] = {};
  int64_t strides[3] = {};

  __host__ __device__ explicit operator bool() const { return data != nullptr; }

  [[nodiscard]] View slice(int axis, int64_t first, int64_t count) const {
    View part = *this;
    if (data != nullptr) {
      part.data += first * strides[axis] * static_cast<int64_t>(element_bytes(type));
    }
    part.dims[axis] = count;
    return part;
  }

  [[nodiscard]] View channels(int64_t first, int64_t count) const { return slice(2, first, count); }

  [[nodiscard]] View transposed() const {
    return {data, type, {dims[0], dims[2], dims[1]}, {strides[0], strides[2], strides[1]}};
  }
};
// NOLINTEND(modernize-avoid-c-arrays)

inline View dense_view(std::byte* data, benchrnn_type type, int64_t outer, int64_t rows,
                       int64_t columns) {
  return {data, type, {outer, rows, columns}, {rows * columns, columns, 1}};
}

}  // namespace benchrnn::cuda
