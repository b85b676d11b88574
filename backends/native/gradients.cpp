#include "native/gradients.hpp"

#include <algorithm>
#include <bit>

#include "cuda/copy.hpp"
#include "cuda/problem.hpp"
#include "native/layouts.hpp"
#include "native/reductions.hpp"

namespace benchrnn::native {
namespace {

void sum_vector_gradients(const Wiring& wiring, int direction, const Sweep& sweep, Update update,
                          const Queue& queue) {
  const auto sum = [&](const View& gradient, const View& terms, const View& factors) {
    if (gradient)
      sum_rows(gradient, terms, factors, queue.scratch.partial_sums, update, queue.stream);
  };
  const cuda::Mirrors& tensors = wiring.tensors;
  sum(tensors.part(BENCHRNN_DIFF_BIAS, wiring.layer, direction), sweep.gates, {});
  const View peephole = tensors.part(BENCHRNN_DIFF_WEIGHTS_PEEPHOLE, wiring.layer, direction);
  sum(peephole.slice(1, 0, 1), gates_of(sweep.gates, sweep, 0, 1), sweep.previous_cell);
  sum(peephole.slice(1, 1, 1), gates_of(sweep.gates, sweep, 1, 1), sweep.previous_cell);
  sum(peephole.slice(1, 2, 1), gates_of(sweep.gates, sweep, 3, 1), sweep.next_cell);
  if (sweep.diff_attention_terms) {
    sum_channels(tensors.sequence(BENCHRNN_DIFF_ATTENTION), sweep.diff_attention_terms,
                 queue.stream);
  }
}

// The same matrix with its rows' padding, if that makes them whole aligned pieces.
View with_padding(const View& matrix) {
  const int64_t length = whole_pieces(matrix.dims[2], matrix.type);
  const bool is_aligned = std::bit_cast<uintptr_t>(matrix.data) % 16 == 0 && matrix.strides[2] == 1;
  return is_aligned && length <= matrix.strides[1] ? matrix.channels(0, length) : matrix;
}

// A tf32 product is 1.5 times as fast if one matrix has the terms of each sum adjacent.
void sum_in_transposed_parts(const View& gradient, const View& operand, const View& diff_result,
                             Update update, Queue& queue) {
  const View& transposed = queue.scratch.transposed_operand;
  for (int64_t first = 0; first < operand.dims[1]; first += transposed.dims[2]) {
    const int64_t rows = std::min(transposed.dims[2], operand.dims[1] - first);
    cuda::copy(transposed.channels(0, rows), operand.slice(1, first, rows).transposed(), {},
               queue.stream);
    queue.gemm.multiply(gradient, transposed.channels(0, rows), diff_result.slice(1, first, rows),
                        first == 0 ? update : Update::add);
  }
}

// The operands' padding may hold anything: it affects only the padding of the result.
void sum_matrix_gradient(const View& gradient, const View& operand, const View& diff_result,
                         Update update, Queue& queue) {
  const View left = with_padding(operand), right = with_padding(diff_result);
  const View& room = queue.scratch.padded_gradient;
  const int64_t inputs = left.dims[2], outputs = right.dims[2];
  const bool is_padded = inputs > operand.dims[2] || outputs > diff_result.dims[2];
  if (!is_padded && queue.scratch.transposed_operand &&
      inputs == queue.scratch.transposed_operand.dims[1])
    return sum_in_transposed_parts(gradient, operand, diff_result, update, queue);
  if (!is_padded || inputs * outputs > room.dims[2])
    return queue.gemm.multiply(gradient, operand.transposed(), diff_result, update);
  const View padded = cuda::dense_view(room.data, BENCHRNN_F32, 1, outputs, inputs);
  queue.gemm.multiply(padded.transposed(), left.transposed(), right);
  cuda::copy(gradient.transposed(), padded, {.add = update == Update::add}, queue.stream);
}

}  // namespace

void propagate_to_input(const Wiring& wiring, const std::vector<Sweep>& sweeps, Gemm& gemm) {
  for (int direction = 0; const Sweep& sweep : sweeps) {
    gemm.multiply(own_steps(wiring.diff_input(direction), sweep), input_gates(sweep),
                  sweep.weights_layer.transposed(),
                  wiring.common_input() && direction == 1 ? Update::add : Update::overwrite);
    ++direction;
  }
}

// A matrix's gradient is its operand, transposed, times the gradient of its result.
void add_parameter_tasks(const Wiring& wiring, int direction, const Sweep& sweep,
                         std::vector<Task>& tasks) {
  const Update update = wiring.problem.overwrite_gradients != 0 ? Update::overwrite : Update::add;
  const auto sum = [&](const View& gradient, const View& operand, const View& diff_result) {
    tasks.emplace_back([=](Queue& queue) {
      sum_matrix_gradient(gradient, as_matrix(operand), as_matrix(diff_result), update, queue);
    });
  };
  sum(wiring.matrix(BENCHRNN_DIFF_WEIGHTS_LAYER, direction), sweep.input, input_gates(sweep));
  const View diff_iter = wiring.matrix(BENCHRNN_DIFF_WEIGHTS_ITER, direction);
  if (cuda::gate_count(sweep.cell) == 3) {
    const bool lbr = cuda::is_linear_before_reset(sweep.cell);
    sum(gates_of(diff_iter, sweep, 0, 2), sweep.previous_state, gates_of(sweep.gates, sweep, 0, 2));
    sum(gates_of(diff_iter, sweep, 2, 1), lbr ? sweep.previous_state : sweep.inner,
        gates_of(sweep.gates, sweep, lbr ? 3 : 2, 1));
  } else {
    sum(diff_iter, sweep.previous_state, sweep.gates);
  }
  if (sweep.weights_projection) {
    sum(wiring.matrix(BENCHRNN_DIFF_WEIGHTS_PROJECTION, direction), sweep.inner,
        sweep.diff_projected);
  }
  if (const View unused = wiring.unused_gradient(direction);
      unused.dims[1] > 0 && update == Update::overwrite) {
    tasks.emplace_back([=](const Queue& queue) {
      cuda::copy(unused.strides[1] == 1 ? unused.transposed() : unused, {}, {}, queue.stream);
    });
  }
  tasks.emplace_back(
      [=](Queue& queue) { sum_vector_gradients(wiring, direction, sweep, update, queue); });
}

}  // namespace benchrnn::native
