#include "native/gradients.hpp"

#include "cuda/copy.hpp"
#include "cuda/problem.hpp"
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
      queue.gemm.multiply(gradient, as_matrix(operand).transposed(), diff_result, update);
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
