#pragma once

#include <cstdint>
#include <span>

namespace benchrnn::ref {

// Normal values of mean 0 by Marsaglia's polar method. Each depends on the key and on its position
// alone: not on the length asked for, the instruction set or the C library.
void draw_normal(uint64_t key, float deviation, std::span<float> values);

}  // namespace benchrnn::ref
