// A sweep is one layer and direction over a run of steps: the argument of every recurrence kernel.
#pragma once

#include <cstdint>

#include "cuda/view.hpp"

namespace benchrnn::native {

using cuda::View;

// NOLINTBEGIN(modernize-avoid-c-arrays): device code cannot call std::array's members.
struct Activations {
  benchrnn_activation function = BENCHRNN_TANH;  // of a vanilla RNN
  float relu_slope = 0;
  bool linear = false;  // each activation is a multiplication by its scale
  float gate_scales[4] = {};
  float cell_scale = 0;
};
// NOLINTEND(modernize-avoid-c-arrays)

// The stepwise path computes int8 in f32. It stores a state q as q - shift, and a weight as its
// integer.
struct Quantization {
  bool enabled = false;
  benchrnn_type type = BENCHRNN_U8;
  float scale = 1;
  float shift = 0;
  View weight_scales;      // of G * hidden channels; a common scale has stride 0
  View projection_scales;  // of output channels
};

// Sequences are indexed by time and batch row, whichever way the sweep runs. Those that backward
// does not need have a time stride of 0. A row keeps its state at the times past its length.
struct Sweep {
  benchrnn_cell cell = BENCHRNN_RNN;
  int first_time = 0;  // a layer may be taken in several sweeps
  int steps = 0;
  int batch = 0;
  int state_channels = 0;
  int hidden_channels = 0;
  int output_channels = 0;
  bool reversed = false;
  bool keeps_gates = false;
  bool launches_early = false;  // see await_earlier_kernel()
  const int32_t* lengths = nullptr;
  Activations activations;
  Quantization quantization;

  View input, weights_layer;  // for a kernel that makes the input product itself
  View weights_iter, weights_projection, weights_peephole, bias, attention;
  View src_iter, src_iter_c, dst_iter, dst_iter_c;

  // The input product; then what forward keeps of the gates; then the gradients of their sums.
  View gates;
  View previous_state, next_state;  // one array, a step apart
  View previous_cell, next_cell;  // likewise, for backward; the recurrence itself carries c in f32
  View inner;   // the operand of a second product: a GRU's r * h, or h before its projection
  View output;  // this direction's part of dst_layer, when the sweep writes it

  View diff_output;
  View diff_src_iter, diff_src_iter_c, diff_dst_iter, diff_dst_iter_c;
  View diff_projected;        // the whole gradient of a projection's result
  View diff_attention_terms;  // each channel's share of the attention's gradient

  [[nodiscard]] __host__ __device__ int time_of(int step) const {
    return first_time + (reversed ? steps - 1 - step : step);
  }
};

}  // namespace benchrnn::native
