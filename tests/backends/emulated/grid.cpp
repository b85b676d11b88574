#include "grid.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "vector_access.hpp"

namespace test_backend {
namespace {

// Of the bug that cuts a sequence into chunks.
constexpr int64_t chunk_steps = 128;
constexpr int64_t warm_up_steps = 64;

Cell cell_of(benchrnn_cell cell) {
  if (cell == BENCHRNN_RNN) return rnn_cell();
  return cell == BENCHRNN_LSTM || cell == BENCHRNN_COUPLED_LSTM ? lstm_cell() : gru_cell();
}

// Where a direction's channels start in the last layer's output.
int64_t first_channel(const benchrnn_problem& problem, int64_t direction) {
  return problem.direction == BENCHRNN_CONCAT ? direction * problem.output_channels : 0;
}

}  // namespace

Grid::Grid(const Arithmetic& arithmetic, const TensorViews& tensors, Workspace workspace,
           FinalStates& final_states)
    : problem_(arithmetic.problem),
      tensors_(tensors),
      workspace_(workspace),
      final_states_(final_states),
      arithmetic_(arithmetic),
      bug_(arithmetic.bug),
      cell_(cell_of(problem_.cell)),
      stacks_(direction_count(problem_)) {
  for (int64_t direction = 0; direction < std::ssize(stacks_); ++direction) {
    for (int64_t layer = 0; layer < problem_.layers; ++layer) {
      stacks_[direction].emplace_back(arithmetic, tensors, layer, direction);
    }
  }
}

void Grid::forward() const {
  for (int64_t row = 0; row < problem_.batch; ++row) {
    const Sequence first = forward_stack(0, row);
    const Sequence second = stacks_.size() > 1 ? forward_stack(1, row) : Sequence();
    for (int64_t step = 0; step < problem_.steps; ++step) {
      if (problem_.direction == BENCHRNN_SUM) {
        write_sum({step, row}, first[step], second[step]);
        continue;
      }
      write(BENCHRNN_DST_LAYER, {step, row}, first[step]);
      if (second.empty()) continue;
      write(BENCHRNN_DST_LAYER, {step, row, first_channel(problem_, 1)}, second[step]);
    }
  }
}

Grid::Sequence Grid::forward_stack(int64_t direction, int64_t row) const {
  Sequence sequence(problem_.steps, Vector(problem_.output_channels));
  for (int64_t step = 0; step < length(row); ++step) {
    sequence[step] = source(step, row);
  }
  for (const Layer& layer : stacks_[direction]) forward_layer(layer, row, sequence);
  return sequence;
}

// Replaces the layer's inputs by its outputs.
void Grid::forward_layer(const Layer& layer, int64_t row, Sequence& sequence) const {
  const Sequence inputs = sequence;
  const std::vector<int64_t> order = step_order(layer.direction, row);
  bug_.move_to({layer.layer, layer.direction, row});
  State state = first_state(layer, row);
  for (int64_t position = 0; position < std::ssize(order); ++position) {
    bug_.move_to({layer.layer, layer.direction, row, position});
    if (bug_.acts(Hook::warm_up) && position > 0 && position % chunk_steps == 0) {
      state = warmed_up_state(layer, row, inputs,
                              std::span(order).subspan(position - warm_up_steps, warm_up_steps));
    }
    const int64_t step = order[position];
    const Vector& last_input = inputs[order[std::max<int64_t>(position - 1, 0)]];
    Trace trace = forward_step(layer, bug_.at(Hook::layer_input, inputs[step], last_input),
                               attention(step, row), state);
    sequence[step] = trace.next.hidden;
    workspace_.save(layer, row, step, std::move(trace));
  }
  const Index index{layer.layer, layer.direction, row};
  write(BENCHRNN_DST_ITER, index, sequence[order.back()]);
  write(BENCHRNN_DST_ITER_C, index, state.cell);
  final_states_[index] = state;
}

Trace Grid::forward_step(const Layer& layer, const Vector& input, float attention,
                         State& state) const {
  Trace trace = cell_.forward(layer, {input, state, attention});
  State exact{bug_.at(Hook::hidden, std::move(trace.next.hidden)), std::move(trace.next.cell)};
  trace.next = {arithmetic_.stored(exact.hidden), arithmetic_.stored_cell(exact.cell)};
  const State& carried = arithmetic_.variant.f32_state && !is_int8(problem_) ? exact : trace.next;
  state = {bug_.at(Hook::carried_hidden, carried.hidden, state.hidden), carried.cell};
  return trace;
}

// The state after only these steps, from zero.
State Grid::warmed_up_state(const Layer& layer, int64_t row, const Sequence& inputs,
                            std::span<const int64_t> steps) const {
  State state{Vector(problem_.state_channels), Vector(problem_.hidden_channels)};
  for (const int64_t step : steps) forward_step(layer, inputs[step], attention(step, row), state);
  return state;
}

void Grid::backward() {
  for (int64_t row = 0; row < problem_.batch; ++row) backward_row(row);
  for (const std::vector<Layer>& stack : stacks_) {
    for (const Layer& layer : stack) {
      bug_.move_to({layer.layer, layer.direction});
      if (!bug_.acts(Hook::skipped_layer)) layer.write_gradients(tensors_);
    }
  }
}

void Grid::backward_row(int64_t row) {
  Sequence diff_inputs(problem_.steps, Vector(problem_.input_channels));
  Vector diff_attention(problem_.steps);
  for (int64_t direction = 0; direction < std::ssize(stacks_); ++direction) {
    Sequence diffs(length(row));
    for (int64_t step = 0; step < length(row); ++step) {
      diffs[step] = read(BENCHRNN_DIFF_DST_LAYER, {step, row, first_channel(problem_, direction)},
                         problem_.output_channels);
    }
    for (int64_t layer = problem_.layers - 1; layer >= 0; --layer) {
      backward_layer(stacks_[direction][layer], row, diffs, diff_attention);
    }
    for (int64_t step = 0; step < length(row); ++step) diff_inputs[step] += diffs[step];
  }
  for (int64_t step = 0; step < problem_.steps; ++step) {
    write(BENCHRNN_DIFF_SRC_LAYER, {step, row}, diff_inputs[step]);
    write(BENCHRNN_DIFF_ATTENTION, {step, row}, {diff_attention[step]});
  }
}

// Replaces the gradients of the layer's outputs by those of its inputs.
void Grid::backward_layer(Layer& layer, int64_t row, Sequence& diffs,
                          Vector& diff_attention) const {
  const Index state_index{layer.layer, layer.direction, row};
  const std::vector<int64_t> order = step_order(layer.direction, row);
  State diff_state{read(BENCHRNN_DIFF_DST_ITER, state_index, problem_.output_channels),
                   read(BENCHRNN_DIFF_DST_ITER_C, state_index, problem_.hidden_channels)};
  for (int64_t position = std::ssize(order) - 1; position >= 0; --position) {
    bug_.move_to({layer.layer, layer.direction, row, position});
    const int64_t step = order[position];
    if (bug_.acts(Hook::skipped_step) && std::ranges::all_of(diffs[step], std::logical_not())) {
      diffs[step] = Vector(problem_.input_channels);
      continue;
    }
    const Operands operands{
        layer.layer == 0
            ? source(step, row)
            : workspace_.recall(stacks_[layer.direction][layer.layer - 1], row, step).next.hidden,
        position == 0 ? initial_state(layer, row)
                      : workspace_.recall(layer, row, order[position - 1]).next,
        attention(step, row)};
    diff_state.hidden += diffs[step];
    const Operands diff =
        cell_.backward(layer, operands, recall(layer, row, step, operands), diff_state);
    diffs[step] = arithmetic_.stored_gradient(bug_.at(Hook::diff_input, diff.input));
    diff_state = {arithmetic_.stored_gradient(bug_.at(Hook::diff_hidden, diff.state.hidden)),
                  arithmetic_.stored_gradient(bug_.at(Hook::diff_cell, diff.state.cell))};
    diff_attention[step] += diff.attention;
  }
  write(BENCHRNN_DIFF_SRC_ITER, state_index, diff_state.hidden);
  write(BENCHRNN_DIFF_SRC_ITER_C, state_index, diff_state.cell);
}

Trace Grid::recall(const Layer& layer, int64_t row, int64_t step, const Operands& operands) const {
  Trace trace = arithmetic_.variant.gates == Variant::Gates::recomputed
                    ? cell_.forward(layer, operands)
                    : workspace_.recall(layer, row, step);
  const int64_t other_row = (row + 1) % problem_.batch;
  if (bug_.acts(Hook::other_rows_mask) && step < length(other_row)) {
    trace.inner = workspace_.recall(layer, other_row, step).inner;
  }
  for (int64_t gate = 0; gate < std::ssize(trace.gates); ++gate) {
    bug_.move_to_gate(gate);
    trace.gates[gate] = bug_.at(Hook::saved_gate, std::move(trace.gates[gate]));
  }
  return trace;
}

bool Grid::is_reversed(int64_t direction) const {
  return direction == 1 || problem_.direction == BENCHRNN_RIGHT_TO_LEFT;
}

int64_t Grid::length(int64_t row) const {
  return problem_.lengths == nullptr ? problem_.steps : problem_.lengths[row];
}

std::vector<int64_t> Grid::step_order(int64_t direction, int64_t row) const {
  std::vector<int64_t> order(length(row));
  std::iota(order.begin(), order.end(), 0);
  if (is_reversed(direction)) std::ranges::reverse(order);
  return order;
}

float Grid::attention(int64_t step, int64_t row) const {
  return read(BENCHRNN_ATTENTION, {step, bug_.acts(Hook::first_rows_attention) ? 0 : row}, 1)[0];
}

Vector Grid::source(int64_t step, int64_t row) const {
  int64_t line = (step * problem_.batch) + row;
  if (bug_.acts(Hook::short_index)) line = static_cast<uint16_t>(line);
  return read(BENCHRNN_SRC_LAYER, {line / problem_.batch, line % problem_.batch},
              problem_.input_channels);
}

State Grid::initial_state(const Layer& layer, int64_t row) const {
  const Index index{layer.layer, layer.direction, row};
  return {arithmetic_.stored(read(BENCHRNN_SRC_ITER, index, problem_.state_channels)),
          read(BENCHRNN_SRC_ITER_C, index, problem_.hidden_channels)};
}

// What forward starts from: the initial state, unless a bug has it otherwise.
State Grid::first_state(const Layer& layer, int64_t row) const {
  State state = initial_state(layer, row);
  const auto last_run = final_states_.find({layer.layer, layer.direction, row});
  if (last_run != final_states_.end()) {
    if (bug_.acts(Hook::carried_state) || bug_.acts(Hook::unzeroed_state)) state = last_run->second;
    if (bug_.acts(Hook::carried_cell)) state.cell = last_run->second.cell;
  }
  if (bug_.acts(Hook::padded_start) && is_reversed(layer.direction)) {
    const Vector padding(problem_.input_channels);
    for (int64_t step = length(row); step < problem_.steps; ++step)
      forward_step(layer, padding, 0, state);
  }
  return state;
}

// An absent tensor holds zeros.
Vector Grid::read(benchrnn_tensor_id id, const Index& first, int64_t count) const {
  const TensorView& tensor = tensors_[id];
  if (!tensor) return Vector(count);
  const Vector values = read_vector(tensor, first, count);
  return is_integer(tensor.type()) ? arithmetic_.dequantize(values) : values;
}

void Grid::write(benchrnn_tensor_id id, const Index& first, const Vector& values) const {
  const TensorView& tensor = tensors_[id];
  if (!tensor) return;
  write_vector(tensor, first,
               is_integer(tensor.type()) ? arithmetic_.quantize(values)
                                         : arithmetic_.stored_as(tensor.type(), values));
}

// In int8 it is the two directions' codes that are added.
void Grid::write_sum(const Index& first, const Vector& left, const Vector& right) const {
  const TensorView& tensor = tensors_[BENCHRNN_DST_LAYER];
  if (!is_int8(problem_)) {
    write(BENCHRNN_DST_LAYER, first, left + right);
    return;
  }
  const Vector codes =
      arithmetic_.saturate(arithmetic_.quantize(left) + arithmetic_.quantize(right));
  write_vector(tensor, first, is_integer(tensor.type()) ? codes : arithmetic_.dequantize(codes, 2));
}

}  // namespace test_backend
