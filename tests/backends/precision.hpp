// Rounding to the floating-point formats that kernels compute in.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "benchrnn/backend.h"

namespace test_backend {

enum class Precision : uint8_t { f32, tf32, f16, bf16 };

// To nearest, ties to even.
inline float drop_low_bits(float value, unsigned bits) {
  if (std::isnan(value)) return value;
  const auto word = std::bit_cast<uint32_t>(value);
  const uint32_t mask = (1U << bits) - 1;
  return std::bit_cast<float>((word + (mask >> 1U) + ((word >> bits) & 1U)) & ~mask);
}

inline float round_to(Precision precision, float value) {
  switch (precision) {
    case Precision::tf32: return drop_low_bits(value, 13);
    case Precision::f16: return static_cast<float>(static_cast<_Float16>(value));
    case Precision::bf16: return drop_low_bits(value, 16);
    default: return value;
  }
}

inline float unit_roundoff(Precision precision) {
  if (precision == Precision::f32) return 0x1p-24F;
  return precision == Precision::bf16 ? 0x1p-8F : 0x1p-11F;
}

inline Precision precision_of(benchrnn_type type) {
  if (type == BENCHRNN_BF16) return Precision::bf16;
  return type == BENCHRNN_F16 ? Precision::f16 : Precision::f32;
}

// The lowest precision that the problem allows for operands.
inline Precision precision_of(const benchrnn_problem& problem) {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  if (type != BENCHRNN_F32) return precision_of(type);
  switch (problem.math) {
    case BENCHRNN_MATH_STRICT: return Precision::f32;
    case BENCHRNN_MATH_TF32: return Precision::tf32;
    case BENCHRNN_MATH_F16: return Precision::f16;
    default: return Precision::bf16;
  }
}

inline bool is_integer(benchrnn_type type) { return type == BENCHRNN_U8 || type == BENCHRNN_S8; }

inline bool is_int8(const benchrnn_problem& problem) {
  return problem.quantization.weight_scale_count > 0;
}

inline float round_and_saturate(benchrnn_type type, float value) {
  const float lowest = type == BENCHRNN_U8 ? 0.F : -128.F;
  return std::fmin(std::fmax(std::nearbyint(value), lowest), lowest + 255);
}

}  // namespace test_backend
