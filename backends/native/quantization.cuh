// Converts between real values and the centered form of an 8-bit state q, which is q - shift.
#pragma once

#include "cuda/view.cuh"
#include "native/sweep.hpp"

namespace benchrnn::native {

__device__ inline bool is_integer(const View& view) {
  return view.type == BENCHRNN_U8 || view.type == BENCHRNN_S8;
}

__device__ inline float centered_of(const Quantization& quantization, float real) {
  if (!quantization.enabled) return real;
  const float q = fmaf(real, quantization.scale, quantization.shift);
  return cuda::saturate(q, quantization.type) - quantization.shift;
}

__device__ inline float real_of(const Quantization& quantization, float centered) {
  return quantization.enabled ? centered / quantization.scale : centered;
}

// A product of centered states and integer weights.
__device__ inline float real_product(const Quantization& quantization, const View& scales,
                                     int column, float product) {
  if (!quantization.enabled) return product;
  return product / (quantization.scale * cuda::read(scales, 0, 0, column));
}

__device__ inline float read_centered(const Quantization& quantization, const View& tensor, int row,
                                      int column) {
  const float value = cuda::read(tensor, 0, row, column);
  return is_integer(tensor) ? value - quantization.shift : centered_of(quantization, value);
}

__device__ inline void write_centered(const Quantization& quantization, const View& tensor,
                                      int outer, int row, int column, float centered) {
  cuda::write(tensor, outer, row, column,
              is_integer(tensor) ? centered + quantization.shift : real_of(quantization, centered));
}

}  // namespace benchrnn::native
