// An f32 value as the sum of two tf32 values.
//
// (a + a')(b + b') without a' b' is an f32 product to within its roundoff. But a tensor core
// truncates its sum, a bias that grows with the depth, so a long sum must be kept outside it.
#pragma once

#include <cstdint>

namespace benchrnn::native {

constexpr uint32_t kTf32Bits = 0xFFFFE000;

// Rounds `value` to tf32. If the carry spoils a NaN, the remainder is still NaN.
__device__ inline void split(uint32_t& value, uint32_t& remainder) {
  const uint32_t rounded = (value + 0x1000) & kTf32Bits;
  remainder = __float_as_uint(__uint_as_float(value) - __uint_as_float(rounded));
  value = rounded;
}

__device__ inline void split(uint4& values, uint4& remainders) {
  split(values.x, remainders.x);
  split(values.y, remainders.y);
  split(values.z, remainders.z);
  split(values.w, remainders.w);
}

}  // namespace benchrnn::native
