// One step of a few rows in one launch, as streaming inference has it. Its time is that of a
// launch, so the stepwise forward pass takes this in place of its four.
#pragma once

#include "cuda/problem.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native {

// A stack's layers would overwrite the input that their other warps still read.
inline bool is_single_step(const benchrnn_problem& problem) {
  constexpr int64_t kMostRows = 8, kMostMultiplications = 1 << 22;
  const int64_t weights = cuda::gate_count(problem.cell) * problem.hidden_channels *
                          (problem.input_channels + problem.state_channels);
  return problem.steps == 1 && problem.layers == 1 && problem.batch <= kMostRows &&
         weights <= kMostMultiplications / problem.batch &&
         problem.state_channels == problem.hidden_channels && problem.linear == 0 &&
         !cuda::is_vanilla_gru(problem.cell) && !cuda::is_quantized(problem) &&
         !cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION);
}

// It makes the input product too.
void forward_single_step(const Sweep& sweep, cudaStream_t stream);

}  // namespace benchrnn::native
