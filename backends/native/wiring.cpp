#include "native/wiring.hpp"

#include <algorithm>

#include "cuda/problem.hpp"
#include "native/layouts.hpp"

namespace benchrnn::native {
namespace {

// A direction's steps in a buffer, from the `first` on. A buffer of one step serves for all of
// them.
View steps_of(const View& buffer, const benchrnn_problem& problem, int direction, int first = 0) {
  if (!buffer) return {};
  const int64_t held = buffer.dims[0] / cuda::direction_count(problem);
  if (held > 1) return buffer.slice(0, (direction * held) + first, problem.steps);
  View single = buffer.slice(0, direction, problem.steps);
  single.strides[0] = 0;
  return single;
}

// The first state lies before the others, or after them when the sweep runs right to left.
View before_each_step(const View& buffer, const benchrnn_problem& problem, int direction) {
  return steps_of(buffer, problem, direction, cuda::runs_right_to_left(problem, direction) ? 1 : 0);
}

View after_each_step(const View& buffer, const benchrnn_problem& problem, int direction) {
  return steps_of(buffer, problem, direction, cuda::runs_right_to_left(problem, direction) ? 0 : 1);
}

Activations activations_of(const benchrnn_problem& problem) {
  Activations activations{.function = problem.activation,
                          .relu_slope = problem.relu_slope,
                          .linear = problem.linear != 0,
                          .cell_scale = problem.linear_cell_scale};
  std::ranges::copy(problem.linear_gate_scales, std::begin(activations.gate_scales));
  return activations;
}

Quantization quantization_of(const benchrnn_problem& problem, const Buffers& buffers) {
  if (!cuda::is_quantized(problem)) return {};
  return {.enabled = true,
          .type = problem.tensors[BENCHRNN_SRC_LAYER].type,
          .scale = problem.quantization.data_scale,
          .shift = problem.quantization.data_shift,
          .weight_scales = buffers.weight_scales,
          .projection_scales = buffers.projection_scales};
}

}  // namespace

View gates_of(const View& view, const Sweep& sweep, int first, int count) {
  return view.channels(int64_t{first} * sweep.hidden_channels,
                       int64_t{count} * sweep.hidden_channels);
}

View own_steps(const View& sequence, const Sweep& sweep) {
  return sequence.slice(0, sweep.first_time, sweep.steps);
}

View input_gates(const Sweep& sweep) {
  return own_steps(gates_of(sweep.gates, sweep, 0, cuda::gate_count(sweep.cell)), sweep);
}

View Wiring::own_channels(const View& sequence, int direction) const {
  return sequence.channels(cuda::first_output_channel(problem, direction), problem.output_channels);
}

View Wiring::combined_output() const {
  return layer == problem.layers - 1 ? tensors.sequence(BENCHRNN_DST_LAYER) : own().joined_output;
}

View Wiring::common_input() const {
  if (layer == 0) return tensors.sequence(BENCHRNN_SRC_LAYER);
  return buffers.layers.at(static_cast<size_t>(layer - 1)).joined_output;
}

bool Wiring::copies_input() const {
  return layer == 0 ? bool{buffers.input} : buffers.widens() && common_input();
}

Sweep Wiring::sweep(int direction) const {
  const LayerBuffers& history = own();
  const auto part = [&](benchrnn_tensor_id id) { return tensors.part(id, layer, direction); };
  const View output =
      buffers.stacks_in_output ? tensors.sequence(BENCHRNN_DST_LAYER) : combined_output();
  return {
      .cell = problem.cell,
      .steps = static_cast<int>(problem.steps),
      .batch = static_cast<int>(problem.batch),
      .state_channels = static_cast<int>(problem.state_channels),
      .hidden_channels = static_cast<int>(problem.hidden_channels),
      .output_channels = static_cast<int>(problem.output_channels),
      .reversed = cuda::runs_right_to_left(problem, direction),
      .keeps_gates = problem.purpose != BENCHRNN_INFERENCE,
      .launches_early = device.properties.major >= 9,
      .lengths = tensors.lengths(),
      .activations = activations_of(problem),
      .quantization = quantization_of(problem, buffers),
      .input = input(direction),
      .weights_layer = matrix(BENCHRNN_WEIGHTS_LAYER, direction),
      .weights_iter = matrix(BENCHRNN_WEIGHTS_ITER, direction),
      .weights_projection = matrix(BENCHRNN_WEIGHTS_PROJECTION, direction),
      .weights_peephole = part(BENCHRNN_WEIGHTS_PEEPHOLE),
      .bias = part(BENCHRNN_BIAS),
      .attention = tensors.sequence(BENCHRNN_ATTENTION),
      .src_iter = part(BENCHRNN_SRC_ITER),
      .src_iter_c = part(BENCHRNN_SRC_ITER_C),
      .dst_iter = part(BENCHRNN_DST_ITER),
      .dst_iter_c = part(BENCHRNN_DST_ITER_C),
      .gates = history.gates.slice(0, direction * buffers.gate_steps, buffers.gate_steps),
      .previous_state =
          before_each_step(history.states, problem, direction).channels(0, problem.state_channels),
      .next_state =
          after_each_step(history.states, problem, direction).channels(0, problem.output_channels),
      .previous_cell = before_each_step(history.cells, problem, direction),
      .next_cell = after_each_step(history.cells, problem, direction),
      .inner = steps_of(history.inner, problem, direction),
      .output = output && buffers.sweeps_write_output ? own_channels(output, direction) : View{},
      .diff_output = diff_output(direction),
      .diff_src_iter = part(BENCHRNN_DIFF_SRC_ITER),
      .diff_src_iter_c = part(BENCHRNN_DIFF_SRC_ITER_C),
      .diff_dst_iter = part(BENCHRNN_DIFF_DST_ITER),
      .diff_dst_iter_c = part(BENCHRNN_DIFF_DST_ITER_C),
      .diff_projected = steps_of(buffers.diff_projected, problem, direction),
      .diff_attention_terms = buffers.diff_attention_terms};
}

// Forward hands on its state, and backward the state's gradient, through the same buffer.
Sweep Wiring::part_of(const Sweep& whole, int direction, int64_t first_step,
                      int64_t most_steps) const {
  Sweep part = whole;
  const auto first = static_cast<int>(first_step);
  part.steps = std::min(static_cast<int>(most_steps), whole.steps - first);
  part.first_time = whole.reversed ? whole.steps - first - part.steps : first;
  if (buffers.gate_steps < whole.steps)
    part.gates = whole.gates.slice(0, -part.first_time, whole.steps);
  if (layer == 0 && buffers.copies_input_by_sweep)
    part.input =
        whole.input.slice(0, (direction * buffers.gate_steps) - part.first_time, whole.steps);
  const View state = own().between_sweeps.slice(0, int64_t{2} * direction, 1);
  const View cell = own().between_sweeps.slice(0, (int64_t{2} * direction) + 1, 1);
  if (first > 0) {
    part.src_iter = part.diff_src_iter = state;
    part.src_iter_c = part.diff_src_iter_c = cell;
  }
  if (first + part.steps < whole.steps) {
    part.dst_iter = part.diff_dst_iter = state;
    part.dst_iter_c = part.diff_dst_iter_c = cell;
  }
  return part;
}

View Wiring::matrix(benchrnn_tensor_id id, int direction) const {
  View part = tensors.part(id, layer, direction);
  if (const View& wide = buffers.wide_weights.at(id)) {
    part.data = wide.channels(part.data - tensors.data(id), 1).data;
    part.type = wide.type;
  }
  if (id == BENCHRNN_WEIGHTS_LAYER || id == BENCHRNN_DIFF_WEIGHTS_LAYER)
    part.dims[0] = cuda::layer_input_channels(problem, layer);
  return problem.tensors[id].rank == 5 ? weights_matrix(part) : part;
}

View Wiring::unused_gradient(int direction) const {
  const View used = matrix(BENCHRNN_DIFF_WEIGHTS_LAYER, direction);
  return used.slice(1, used.dims[1], cuda::most_input_channels(problem) - used.dims[1]);
}

View Wiring::input(int direction) const {
  if (const View common = common_input())
    return copies_input() ? buffers.input.channels(0, common.dims[2]) : common;
  if (buffers.stacks_in_output)
    return own_channels(tensors.sequence(BENCHRNN_DST_LAYER), direction);
  const View& states = buffers.layers.at(static_cast<size_t>(layer - 1)).states;
  return after_each_step(states, problem, direction).channels(0, problem.output_channels);
}

View Wiring::diff_between_layers(int direction) const {
  if (buffers.diff_src_layer_serves)
    return direction == 0 ? tensors.sequence(BENCHRNN_DIFF_SRC_LAYER) : buffers.diff_between_layers;
  if (cuda::joins_directions(problem)) return buffers.diff_between_layers;
  return steps_of(buffers.diff_between_layers, problem, direction);
}

View Wiring::diff_input(int direction) const {
  if (layer > 0) return diff_between_layers(direction);
  return buffers.diff_input ? buffers.diff_input : tensors.sequence(BENCHRNN_DIFF_SRC_LAYER);
}

View Wiring::diff_output(int direction) const {
  if (layer == problem.layers - 1)
    return own_channels(tensors.sequence(BENCHRNN_DIFF_DST_LAYER), direction);
  const View between = diff_between_layers(direction);
  return cuda::joins_directions(problem) ? own_channels(between, direction) : between;
}

}  // namespace benchrnn::native
