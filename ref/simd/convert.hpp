// Between a tensor's stored type and floating point. Strides are in elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ref/number.hpp"

namespace benchrnn::ref {

void decode(Type type, const std::byte* source, int64_t stride, std::span<double> values);

// The values must be exact in the type.
void encode(Type type, std::span<const float> values, std::byte* target, int64_t stride);

// To the nearest value of the format, ties to even, within its range.
void round_to(const Format& format, std::span<float> values);

}  // namespace benchrnn::ref
