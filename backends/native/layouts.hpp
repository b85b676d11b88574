// Which layouts and types the native kernels take, and which they prefer.
#pragma once

#include "cuda/mirrors.hpp"

namespace benchrnn::native {

// The type of states, gates and matrix operands.
benchrnn_type storage_type(const benchrnn_problem& problem);

// A row length that keeps every row 16-byte aligned, as the fast matrix kernels need.
inline int64_t aligned_length(int64_t elements) { return (elements + 7) / 8 * 8; }

// The shortest such length in that type.
inline int64_t whole_pieces(int64_t elements, benchrnn_type type) {
  const auto piece = static_cast<int64_t>(16 / element_bytes(type));
  return (elements + piece - 1) / piece * piece;
}

void require_support(const benchrnn_problem& problem);

// Gives weights of no named layout aligned rows, one for each output channel.
void choose_layouts(benchrnn_problem& problem);

// Whether a sequence is one matrix as it lies, with a row for each step and batch row.
bool is_matrix(const benchrnn_tensor& sequence);

// Whether it is a matrix whose rows the fast matrix kernels take.
bool is_aligned_matrix(const benchrnn_tensor& sequence);

// A copy of src_layer aligns the rows. For the weights' gradient it also zeroes what lies past a
// row's length.
bool copies_input(const benchrnn_problem& problem);

// One layer and direction of a weights tensor, as inputs by outputs.
cuda::View weights_matrix(const cuda::View& part);

}  // namespace benchrnn::native
