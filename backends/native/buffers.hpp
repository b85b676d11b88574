// The workspace, which forward leaves for backward, and the scratch, which holds everything else.
#pragma once

#include <array>
#include <vector>

#include "cuda/memory.hpp"
#include "native/implementations.hpp"
#include "native/stepwise.hpp"

namespace benchrnn::native {

// What one layer leaves behind. The first axis is the directions' steps, one after the other.
struct History {
  View states;  // steps + 1 for each direction
  View cells;   // likewise
  View gates;
  View inner;
};

// A view that the problem does not need is absent.
class Buffers {
 public:
  Buffers(const benchrnn_problem& problem, const Implementation& implementation,
          cuda::Memory& memory);

  std::vector<History> layers;  // which share what need not be kept
  int64_t sweep_steps;          // the most that one sweep takes
  View between_sweeps;          // h and c, for each direction
  View input;                   // src_layer as a matrix, when it is not one
  View diff_input;              // likewise
  View diff_between_layers;
  View diff_projected;
  View diff_attention_terms;
  View partial_sums;
  View gemm_workspace;
  View ring;
  View turned_weights;  // one layer's recurrent weights, for stepwise tf32
  StepBuffers step;
  // For int8: the weights as f32, by tensor, and their scales.
  std::array<View, BENCHRNN_TENSOR_COUNT> wide_weights;
  View weight_scales;
  View projection_scales;

  uint64_t workspace_bytes = 0;
  uint64_t scratch_bytes = 0;

 private:
  enum class Life : uint8_t { scratch, workspace };

  View make(const char* name, benchrnn_type type, int64_t outer, int64_t rows, int64_t columns,
            Life life = Life::scratch);
  View make_step(const char* name, benchrnn_type type, int64_t columns);
  void make_histories(const Implementation& implementation);
  void make_input();
  void make_gradient_scratch();
  void make_recurrence_scratch(const Implementation& implementation);
  void make_int8_scratch();

  const benchrnn_problem& problem_;
  cuda::Memory& memory_;
};

}  // namespace benchrnn::native
