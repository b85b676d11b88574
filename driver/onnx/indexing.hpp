// Constants that read other constants in another order or shape.
#pragma once

#include <span>

#include "driver/onnx/value.hpp"

namespace benchrnn::onnx {

// An operator's inputs do not fit it, or too little is known of them.
struct Unknown {};

inline void require(bool holds) {
  if (!holds) throw Unknown();
}

// These throw Unknown unless all the sizes are fixed.
void require_fixed(const Dims& dims);
int64_t elements_of(const Dims& dims);
Dims row_major_strides(const Dims& dims);

// The source's elements at `offset` plus each index times its stride.
Value strided(const ValuePointer& source, const Dims& dims, const Dims& strides, int64_t offset);
// The same elements in another shape.
Value reshaped(const Value& source, Dims dims);

// As NumPy broadcasts.
Dims common_shape(Dims left, Dims right);
Value broadcast(const ValuePointer& source, const Dims& dims);

Value concatenated(std::span<const ValuePointer> parts, size_t axis);
Value gathered(const ValuePointer& source, const ValuePointer& indices, size_t axis);

}  // namespace benchrnn::onnx
