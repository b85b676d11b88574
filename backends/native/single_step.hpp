// A layer's single step in one launch, as streaming inference has it. The launches are most of such
// a step's time.
#pragma once

#include "cuda/problem.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native {

// The estimates choose among the larger ones, which need the kernel's loads of whole pieces.
inline bool is_single_step(const benchrnn_problem& problem) {
  const bool has_adjacent_inputs = problem.tensors[BENCHRNN_WEIGHTS_LAYER].strides[2] == 1 &&
                                   problem.tensors[BENCHRNN_WEIGHTS_ITER].strides[2] == 1;
  const int64_t most_multiplications = has_adjacent_inputs ? 1 << 27 : 1 << 22;
  const int64_t weights = cuda::gate_count(problem.cell) * problem.hidden_channels *
                          (cuda::most_input_channels(problem) + problem.state_channels);
  return problem.steps == 1 && weights <= most_multiplications / problem.batch &&
         problem.state_channels == problem.hidden_channels && problem.linear == 0 &&
         !cuda::is_vanilla_gru(problem.cell) && !cuda::is_quantized(problem) &&
         !cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION);
}

// It makes the input product too.
void forward_single_step(const Sweep& sweep, cudaStream_t stream);

constexpr int kMostSingleStepRows = 8;  // in backward

// Whether backward_single_step() takes the problem.
inline bool has_single_step_backward(const benchrnn_problem& problem) {
  constexpr int64_t kMostCells = 1024;  // each block works them all out
  return is_single_step(problem) && problem.layers == 1 && problem.batch <= kMostSingleStepRows &&
         problem.input_channels <= kMostCells * 4 &&
         problem.batch * problem.hidden_channels <= kMostCells &&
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
