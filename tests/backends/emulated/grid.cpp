#include "grid.hpp"

#include <algorithm>
#include <numeric>

#include "vector_access.hpp"

namespace test_backend {
namespace {

Cell cell_of(benchrnn_cell cell) {
  if (cell == BENCHRNN_RNN) return rnn_cell();
  return cell == BENCHRNN_LSTM ? lstm_cell() : gru_cell();
}

// Where a direction's channels start in the last layer's output.
int64_t first_channel(const benchrnn_problem& problem, int64_t direction) {
  return problem.direction == BENCHRNN_CONCAT ? direction * problem.output_channels : 0;
}

}  // namespace

Grid::Grid(const benchrnn_problem& problem, const TensorViews& tensors, Workspace workspace)
    : problem_(problem),
      tensors_(tensors),
      workspace_(workspace),
      arithmetic_(problem),
      cell_(cell_of(problem.cell)),
      stacks_(direction_count(problem)) {
  for (int64_t direction = 0; direction < std::ssize(stacks_); ++direction) {
    for (int64_t layer = 0; layer < problem.layers; ++layer) {
      stacks_[direction].emplace_back(problem, tensors, layer, direction);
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
    sequence[step] = read(BENCHRNN_SRC_LAYER, {step, row}, problem_.input_channels);
  }
  for (const Layer& layer : stacks_[direction]) forward_layer(layer, row, sequence);
  return sequence;
}

// Replaces the layer's inputs by its outputs.
void Grid::forward_layer(const Layer& layer, int64_t row, Sequence& sequence) const {
  State state = initial_state(layer, row);
  for (const int64_t step : step_order(layer.direction, row)) {
    const Trace trace = cell_.forward(layer, {sequence[step], state, attention(step, row)});
    workspace_.save(layer, row, step, trace);
    state = trace.next;
    sequence[step] = state.hidden;
  }
  write(BENCHRNN_DST_ITER, {layer.layer, layer.direction, row}, state.hidden);
  write(BENCHRNN_DST_ITER_C, {layer.layer, layer.direction, row}, state.cell);
}

void Grid::backward() {
  for (int64_t row = 0; row < problem_.batch; ++row) backward_row(row);
  for (const std::vector<Layer>& stack : stacks_) {
    for (const Layer& layer : stack) layer.write_gradients(tensors_);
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
    const int64_t step = order[position];
    const Operands operands{
        layer.layer == 0
            ? read(BENCHRNN_SRC_LAYER, {step, row}, problem_.input_channels)
            : workspace_.recall(stacks_[layer.direction][layer.layer - 1], row, step).next.hidden,
        position == 0 ? initial_state(layer, row)
                      : workspace_.recall(layer, row, order[position - 1]).next,
        attention(step, row)};
    diff_state.hidden += diffs[step];
    const Operands diff =
        cell_.backward(layer, operands, workspace_.recall(layer, row, step), diff_state);
    diffs[step] = arithmetic_.stored_gradient(diff.input);
    diff_state = {arithmetic_.stored_gradient(diff.state.hidden),
                  arithmetic_.stored_gradient(diff.state.cell)};
    diff_attention[step] += diff.attention;
  }
  write(BENCHRNN_DIFF_SRC_ITER, state_index, diff_state.hidden);
  write(BENCHRNN_DIFF_SRC_ITER_C, state_index, diff_state.cell);
}

int64_t Grid::length(int64_t row) const {
  return problem_.lengths == nullptr ? problem_.steps : problem_.lengths[row];
}

std::vector<int64_t> Grid::step_order(int64_t direction, int64_t row) const {
  std::vector<int64_t> order(length(row));
  std::iota(order.begin(), order.end(), 0);
  if (direction == 1 || problem_.direction == BENCHRNN_RIGHT_TO_LEFT) std::ranges::reverse(order);
  return order;
}

float Grid::attention(int64_t step, int64_t row) const {
  return read(BENCHRNN_ATTENTION, {step, row}, 1)[0];
}

State Grid::initial_state(const Layer& layer, int64_t row) const {
  const Index index{layer.layer, layer.direction, row};
  return {arithmetic_.stored(read(BENCHRNN_SRC_ITER, index, problem_.state_channels)),
          read(BENCHRNN_SRC_ITER_C, index, problem_.hidden_channels)};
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
  write_vector(tensor, first, is_integer(tensor.type()) ? arithmetic_.quantize(values) : values);
}

// In int8 it is the two directions' codes that are added.
void Grid::write_sum(const Index& first, const Vector& left, const Vector& right) const {
  const TensorView& tensor = tensors_[BENCHRNN_DST_LAYER];
  if (!is_int8(problem_)) {
    write_vector(tensor, first, left + right);
    return;
  }
  const Vector codes =
      arithmetic_.saturate(arithmetic_.quantize(left) + arithmetic_.quantize(right));
  write_vector(tensor, first, is_integer(tensor.type()) ? codes : arithmetic_.dequantize(codes, 2));
}

}  // namespace test_backend
