// The workspace, which forward leaves for backward, and the scratch, which holds everything else.
#pragma once

#include <array>
#include <vector>

#include "cuda/memory.hpp"
#include "native/implementations.hpp"
#include "native/stepwise.hpp"

namespace benchrnn::native {

// Layers share what need not be kept, unless they run at once.
struct LayerBuffers {
  // The first axis is the directions' steps, one after the other.
  View states;  // steps + 1 for each direction
  View cells;   // likewise
  View gates;
  View inner;
  View joined_output;  // what the next layer reads, if that is both directions

  View between_sweeps;  // h and c, for each direction
  View kernel_scratch;  // packed weights, and what the recurrence kernel's blocks exchange
  View transposed_input_weights;  // each direction's, for the input's gradient
};

struct QueueScratch {
  View gemm_workspace;
  View partial_sums;
  View transposed_operand;  // some rows of it, for a matrix's gradient in tf32
  View padded_gradient;     // of a matrix whose sides are not whole pieces of 16 bytes
};

// A view that the problem does not need is absent.
class Buffers {
 public:
  Buffers(const benchrnn_problem& problem, const Implementation& implementation,
          cuda::Memory& memory);

  // Whether int8 is computed in f32.
  [[nodiscard]] bool widens() const;

  benchrnn_type type;        // of states and gates
  bool sweeps_write_output;  // otherwise write_output() makes dst_layer from the last states
  bool stacks_in_output;     // each layer writes dst_layer, and the next reads it there
  bool copies_input_by_sweep = false;  // `input` holds one sweep for each direction
  bool diff_src_layer_serves = false;  // as the first direction's gradient between layers
  int64_t gate_steps;                  // that the gates' buffer holds
  int64_t task_queues;                 // over which a layer's independent products are spread

  std::vector<LayerBuffers> layers;
  std::vector<QueueScratch> queues;
  View input;                 // src_layer as a matrix when it is not one, or an 8-bit input in f32
  View padded_input_weights;  // the first layer's, with zeros for the padding of that copy
  View diff_input;            // diff_src_layer as a matrix when it is not one
  View diff_between_layers;
  View diff_projected;
  View diff_attention_terms;
  View transposed_weights;  // each direction's recurrent weights, for stepwise tf32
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
  [[nodiscard]] std::vector<Schedule> passes() const;
  [[nodiscard]] bool has_wavefront() const;
  View make_bytes(const char* name, int64_t bytes);
  View make_series(const char* name, int64_t steps, int64_t channels, bool is_kept);
  StepBuffers make_step_buffers();
  [[nodiscard]] bool is_worth_padding(int64_t channels) const;
  void make_input();
  void make_joined_outputs();
  void make_states();
  void make_gates();
  void make_recurrence_scratch();
  void make_queue_scratch();
  void make_gradient_scratch();
  void make_int8_scratch();

  const benchrnn_problem& problem_;
  const Implementation& implementation_;
  cuda::Memory& memory_;
};

}  // namespace benchrnn::native
