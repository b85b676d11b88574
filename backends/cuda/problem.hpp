// Facts that follow from a problem. No CUDA is needed to include this.
#pragma once

#include <cstdint>

#include "benchrnn/backend.h"

namespace benchrnn::cuda {

inline bool has(const benchrnn_problem& problem, benchrnn_tensor_id id) {
  return problem.tensors[id].rank != 0;
}

inline int direction_count(const benchrnn_problem& problem) {
  return problem.direction == BENCHRNN_CONCAT || problem.direction == BENCHRNN_SUM ? 2 : 1;
}

inline bool runs_right_to_left(const benchrnn_problem& problem, int direction) {
  return direction == 1 || problem.direction == BENCHRNN_RIGHT_TO_LEFT;
}

// Where a direction's channels start in dst_layer and its gradient.
inline int64_t first_output_channel(const benchrnn_problem& problem, int direction) {
  return problem.direction == BENCHRNN_CONCAT ? direction * problem.output_channels : 0;
}

// Whether each upper layer reads both directions of the one below.
inline bool joins_directions(const benchrnn_problem& problem) {
  return problem.stack == BENCHRNN_JOINED && direction_count(problem) == 2;
}

inline int64_t layer_input_channels(const benchrnn_problem& problem, int64_t layer) {
  if (layer == 0) return problem.input_channels;
  return joins_directions(problem) ? problem.tensors[BENCHRNN_DST_LAYER].dims[2]
                                   : problem.output_channels;
}

inline int64_t most_input_channels(const benchrnn_problem& problem) {
  return problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[2];
}

inline int gate_count(benchrnn_cell cell) {
  if (cell == BENCHRNN_RNN) return 1;
  return cell == BENCHRNN_LSTM ? 4 : 3;
}

inline bool is_linear_before_reset(benchrnn_cell cell) {
  return cell == BENCHRNN_LBR_GRU || cell == BENCHRNN_LBR_AUGRU;
}

inline bool is_vanilla_gru(benchrnn_cell cell) {
  return cell == BENCHRNN_GRU || cell == BENCHRNN_AUGRU;
}

inline bool is_quantized(const benchrnn_problem& problem) {
  return problem.quantization.weight_scale_count != 0;
}

inline benchrnn_tensor_id gradient_of(benchrnn_tensor_id id) {
  return static_cast<benchrnn_tensor_id>(id + BENCHRNN_DIFF_SRC_LAYER);
}

}  // namespace benchrnn::cuda
