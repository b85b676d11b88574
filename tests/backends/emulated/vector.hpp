// The emulated kernel's vectors, and the operations on them that std::valarray lacks.
#pragma once

#include <valarray>

#include "precision.hpp"

namespace test_backend {

using Vector = std::valarray<float>;

template <class Function>
Vector map(Vector values, const Function& function) {
  for (float& value : values) value = function(value);
  return values;
}

inline Vector round_to(Precision precision, const Vector& values) {
  if (precision == Precision::f32) return values;
  return map(values, [&](float value) { return round_to(precision, value); });
}

// The product of two floats is exact as a double, so this fuses on any processor.
inline float multiply_add(bool fused, float left, float right, float addend) {
  return fused ? static_cast<float>((double{left} * right) + addend) : (left * right) + addend;
}

}  // namespace test_backend
