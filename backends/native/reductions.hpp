// The gradients that are plain sums. Each is added in a fixed order, so that it repeats exactly.
#pragma once

#include "native/gemm.hpp"

namespace benchrnn::native {

// How many rows of f32 partial sums sum_rows() needs for a matrix of that size.
int64_t partial_sum_rows(int64_t rows, int64_t columns);

// Sums `terms` over steps and batch rows, each term times its `factors` unless those are
// absent. The columns fill the rows of `sums` one after another.
void sum_rows(const View& sums, const View& terms, const View& factors, const View& partial_sums,
              Update update, cudaStream_t stream);

// Sums f32 `terms` over their channels.
void sum_channels(const View& sums, const View& terms, cudaStream_t stream);

}  // namespace benchrnn::native
