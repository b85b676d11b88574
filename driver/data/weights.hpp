// Generating the weight matrices.
#pragma once

#include "driver/model/case.hpp"
#include "ref/model.hpp"

namespace benchrnn {

// Each gate's matrix is a corner of a Kronecker product: dense for the backend, and cheap for the
// reference. The factors share the significand, so each weight is exact and uses all its bits.
std::vector<std::shared_ptr<const ref::KroneckerMatrix>> fill_factored_weights(
    const Case& c, ref::Tensor tensor, const ref::View& view);

void fill_random_weights(const Case& c, ref::Tensor tensor, const ref::View& view);

// Normal values moved away from zero, with sizes from 0.5 to 2.
void draw_factor(uint64_t key, std::span<float> values);

// Rounds to that many significant bits.
void keep_bits(int bits, std::span<float> values);

}  // namespace benchrnn
