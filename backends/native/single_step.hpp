// One step of a few rows in one launch, as streaming inference has it. Its time is that of a
// launch, so the stepwise forward pass takes this in place of its four, and backward likewise.
#pragma once

#include "cuda/problem.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native {

constexpr int kMostSingleStepRows = 8;

// A stack's layers would overwrite the input that their other warps still read.
inline bool is_single_step(const benchrnn_problem& problem) {
  constexpr int64_t kMostMultiplications = 1 << 22;
  const int64_t weights = cuda::gate_count(problem.cell) * problem.hidden_channels *
                          (problem.input_channels + problem.state_channels);
  return problem.steps == 1 && problem.layers == 1 && problem.batch <= kMostSingleStepRows &&
         weights <= kMostMultiplications / problem.batch &&
         problem.state_channels == problem.hidden_channels && problem.linear == 0 &&
         !cuda::is_vanilla_gru(problem.cell) && !cuda::is_quantized(problem) &&
         !cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION);
}

// It makes the input product too.
void forward_single_step(const Sweep& sweep, cudaStream_t stream);

// Whether backward_single_step() takes the problem.
inline bool has_single_step_backward(const benchrnn_problem& problem) {
  constexpr int64_t kMostCells = 1024;  // each block works them all out
  return is_single_step(problem) && problem.batch * problem.hidden_channels <= kMostCells &&
         cuda::direction_count(problem) == 1 && !cuda::has(problem, BENCHRNN_ATTENTION) &&
         !cuda::has(problem, BENCHRNN_WEIGHTS_PEEPHOLE);
}

struct StepGradients {
  View input, weights_layer, weights_iter, bias;
  bool adds;  // to the parameters' gradients
};

// It makes every gradient.
void backward_single_step(const Sweep& sweep, const StepGradients& gradients, cudaStream_t stream);

}  // namespace benchrnn::native
