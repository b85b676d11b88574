// Access to a view's elements from device code.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cuda/view.hpp"

namespace benchrnn::cuda {

// For a view whose type is known at compile time, and whose channels are adjacent.
template <class T>
__device__ T* row_of(const View& view, int64_t outer, int64_t row) {
  T* first = reinterpret_cast<T*>(view.data) + outer * view.strides[0] + row * view.strides[1];
  __builtin_assume(__isGlobal(first));
  return first;
}

__device__ inline int64_t offset_of(const View& view, int64_t outer, int64_t row, int64_t column) {
  return outer * view.strides[0] + row * view.strides[1] + column * view.strides[2];
}

// An absent view reads as zeros.
__device__ inline float read(const View& view, int64_t outer, int64_t row, int64_t column) {
  if (!view) return 0;
  const int64_t offset = offset_of(view, outer, row, column);
  if (view.type == BENCHRNN_F32) return reinterpret_cast<const float*>(view.data)[offset];
  if (view.type == BENCHRNN_F16) return reinterpret_cast<const __half*>(view.data)[offset];
  if (view.type == BENCHRNN_BF16) return reinterpret_cast<const __nv_bfloat16*>(view.data)[offset];
  if (view.type == BENCHRNN_U8) return reinterpret_cast<const uint8_t*>(view.data)[offset];
  return reinterpret_cast<const int8_t*>(view.data)[offset];
}

__device__ inline float saturate(float value, benchrnn_type type) {
  const float lowest = type == BENCHRNN_U8 ? 0 : -128;
  return fminf(fmaxf(rintf(value), lowest), lowest + 255);
}

// An absent view ignores writes.
__device__ inline void write(const View& view, int64_t outer, int64_t row, int64_t column,
                             float value) {
  if (!view) return;
  const int64_t offset = offset_of(view, outer, row, column);
  if (view.type == BENCHRNN_F32) {
    reinterpret_cast<float*>(view.data)[offset] = value;
  } else if (view.type == BENCHRNN_F16) {
    reinterpret_cast<__half*>(view.data)[offset] = value;
  } else if (view.type == BENCHRNN_BF16) {
    reinterpret_cast<__nv_bfloat16*>(view.data)[offset] = value;
  } else {
    reinterpret_cast<uint8_t*>(view.data)[offset] = static_cast<int>(saturate(value, view.type));
  }
}

}  // namespace benchrnn::cuda
