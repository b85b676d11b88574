#include "native/stack.hpp"

#include <utility>

#include "cuda/copy.hpp"
#include "cuda/problem.hpp"
#include "native/layouts.hpp"
#include "native/output.hpp"
#include "native/persistent/kernel.hpp"
#include "native/reductions.hpp"

namespace benchrnn::native {
namespace {

View gates_of(const View& view, const Sweep& sweep, int first, int count) {
  return view.channels(int64_t{first} * sweep.hidden_channels,
                       int64_t{count} * sweep.hidden_channels);
}

// The gates that the input product reaches: all but an LBR cell's recurrent candidate.
View input_gates(const Sweep& sweep) {
  return gates_of(sweep.gates, sweep, 0, cuda::gate_count(sweep.cell));
}

}  // namespace

Stack::Stack(cuda::Residence& residence, Implementation implementation)
    : problem_(residence.problem),
      device_(residence.device),
      tensors_(residence.mirrors),
      stream_(residence.device.stream),
      implementation_(std::move(implementation)),
      buffers_(problem_, implementation_, residence.memory),
      gemm_(residence.device, implementation_.products, buffers_.gemm_workspace),
      gradient_update_(problem_.overwrite_gradients != 0 ? Update::overwrite : Update::add) {}

void Stack::upload_scales() const {
  const auto upload = [&](const View& scales, const float* values) {
    if (!scales) return;
    cuda::check(
        cudaMemcpyAsync(scales.data, values, static_cast<size_t>(scales.dims[2]) * sizeof(float),
                        cudaMemcpyHostToDevice, stream_),
        "copying scales to the GPU");
  };
  upload(buffers_.weight_scales, problem_.quantization.weight_scales);
  upload(buffers_.projection_scales, problem_.quantization.projection_scales);
}

Wiring Stack::wiring_of(int64_t layer) const {
  return {problem_, device_, tensors_, buffers_, layer};
}

Stack::Sweeps Stack::sweeps_of(int64_t layer) const {
  Sweeps sweeps{wiring_of(layer).sweep(0)};
  if (cuda::direction_count(problem_) == 2) sweeps.push_back(wiring_of(layer).sweep(1));
  return sweeps;
}

// The fast tf32 kernels need the terms of each sum to be adjacent, which suits only one pass.
Sweep Stack::with_turned_weights(Sweep sweep, benchrnn_pass pass) const {
  const auto by_sums = [&](const View& matrix) {
    return pass == BENCHRNN_FORWARD ? matrix.transposed() : matrix;
  };
  const View weights = by_sums(sweep.weights_iter);
  if (!buffers_.turned_weights || weights.strides[2] == 1) return sweep;
  const View turned = cuda::dense_view(buffers_.turned_weights.data, BENCHRNN_F32, 1,
                                       weights.dims[1], aligned_length(weights.dims[2]))
                          .channels(0, weights.dims[2]);
  cuda::copy(turned, weights, {}, stream_);
  sweep.weights_iter = by_sums(turned);
  return sweep;
}

void Stack::forward() {
  prepare_inputs();
  for (int64_t layer = 0; layer < problem_.layers; ++layer) {
    Sweeps sweeps = sweeps_of(layer);
    for (Sweep& sweep : sweeps) sweep.keeps_gates &= !implementation_.recomputes;
    forward_layer(layer, sweeps);
  }
  if (!sweeps_write_output(problem_)) finish_output(sweeps_of(problem_.layers - 1));
}

void Stack::prepare_inputs() const {
  if (buffers_.input) {
    const float shift = cuda::is_quantized(problem_) ? problem_.quantization.data_shift : 0;
    cuda::copy(buffers_.input, tensors_.sequence(BENCHRNN_SRC_LAYER),
               {.offset = -shift, .lengths = tensors_.lengths(), .zero_padding = true}, stream_);
  }
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    const View& wide = buffers_.wide_weights.at(id);
    if (!wide) continue;
    std::byte* narrow = tensors_.data(static_cast<benchrnn_tensor_id>(id));
    cuda::copy(wide, cuda::dense_view(narrow, BENCHRNN_S8, 1, 1, wide.dims[2]), {}, stream_);
  }
}

void Stack::forward_layer(int64_t layer, const Sweeps& sweeps) {
  const Wiring wiring = wiring_of(layer);
  for (int64_t first_step = 0; first_step < problem_.steps; first_step += buffers_.sweep_steps) {
    Sweeps parts;
    for (int direction = 0; const Sweep& sweep : sweeps) {
      const Sweep& part =
          parts.emplace_back(wiring.part_of(sweep, direction, static_cast<int>(first_step)));
      gemm_.multiply(input_gates(part).slice(0, part.first_time, part.steps),
                     wiring.input(direction).slice(0, part.first_time, part.steps),
                     wiring.matrix(BENCHRNN_WEIGHTS_LAYER, direction));
      ++direction;
    }
    forward_recurrence(parts);
  }
}

void Stack::forward_recurrence(const Sweeps& sweeps) {
  if (implementation_.forward) {
    run_persistent(BENCHRNN_FORWARD, sweeps, *implementation_.forward, buffers_.ring, stream_);
    return;
  }
  for (const Sweep& sweep : sweeps)
    forward_stepwise(with_turned_weights(sweep, BENCHRNN_FORWARD), buffers_.step, gemm_, stream_);
}

void Stack::finish_output(const Sweeps& sweeps) const {
  const View output = tensors_.sequence(BENCHRNN_DST_LAYER);
  if (problem_.direction == BENCHRNN_SUM) {
    write_output(output, sweeps[0], sweeps[1].next_state, stream_);
    return;
  }
  for (int direction = 0; const Sweep& sweep : sweeps) {
    const int64_t first = cuda::first_output_channel(problem_, direction++);
    write_output(output.channels(first, sweep.output_channels), sweep, {}, stream_);
  }
}

void Stack::backward() {
  for (int64_t layer = problem_.layers - 1; layer >= 0; --layer) {
    if (implementation_.recomputes) recompute_layer(layer);
    const Sweeps sweeps = sweeps_of(layer);
    backward_recurrence(sweeps);
    for (int direction = 0; const Sweep& sweep : sweeps) {
      propagate_to_input(layer, direction, sweep);
      sum_matrix_gradients(layer, direction, sweep);
      sum_vector_gradients(layer, direction, sweep);
      ++direction;
    }
  }
  if (buffers_.diff_input) {
    cuda::copy(tensors_.sequence(BENCHRNN_DIFF_SRC_LAYER), buffers_.diff_input, {}, stream_);
  }
}

void Stack::recompute_layer(int64_t layer) {
  Sweeps sweeps = sweeps_of(layer);
  for (Sweep& sweep : sweeps) sweep.output = sweep.dst_iter = sweep.dst_iter_c = {};
  forward_layer(layer, sweeps);
}

void Stack::backward_recurrence(const Sweeps& sweeps) {
  if (implementation_.backward) {
    run_persistent(BENCHRNN_BACKWARD, sweeps, *implementation_.backward, buffers_.ring, stream_);
    return;
  }
  for (const Sweep& sweep : sweeps)
    backward_stepwise(with_turned_weights(sweep, BENCHRNN_BACKWARD), buffers_.step, gemm_, stream_);
}

// Both directions read the first layer's input.
void Stack::propagate_to_input(int64_t layer, int direction, const Sweep& sweep) {
  const Wiring wiring = wiring_of(layer);
  gemm_.multiply(wiring.diff_input(direction), input_gates(sweep),
                 wiring.matrix(BENCHRNN_WEIGHTS_LAYER, direction).transposed(),
                 layer == 0 && direction == 1 ? Update::add : Update::overwrite);
}

// A matrix's gradient is its operand, transposed, times the gradient of its result.
void Stack::sum_matrix_gradients(int64_t layer, int direction, const Sweep& sweep) {
  const Wiring wiring = wiring_of(layer);
  const auto sum = [&](const View& gradient, const View& operand, const View& diff_result) {
    gemm_.multiply(gradient, as_matrix(operand).transposed(), diff_result, gradient_update_);
  };
  sum(wiring.matrix(BENCHRNN_DIFF_WEIGHTS_LAYER, direction), wiring.input(direction),
      input_gates(sweep));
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
}

void Stack::sum_vector_gradients(int64_t layer, int direction, const Sweep& sweep) const {
  const auto sum = [&](const View& gradient, const View& terms, const View& factors) {
    if (gradient)
      sum_rows(gradient, terms, factors, buffers_.partial_sums, gradient_update_, stream_);
  };
  sum(tensors_.part(BENCHRNN_DIFF_BIAS, layer, direction), sweep.gates, {});
  const View peephole = tensors_.part(BENCHRNN_DIFF_WEIGHTS_PEEPHOLE, layer, direction);
  sum(peephole.slice(1, 0, 1), gates_of(sweep.gates, sweep, 0, 1), sweep.previous_cell);
  sum(peephole.slice(1, 1, 1), gates_of(sweep.gates, sweep, 1, 1), sweep.previous_cell);
  sum(peephole.slice(1, 2, 1), gates_of(sweep.gates, sweep, 3, 1), sweep.next_cell);
  if (sweep.diff_attention_terms) {
    sum_channels(tensors_.sequence(BENCHRNN_DIFF_ATTENTION), sweep.diff_attention_terms, stream_);
  }
}

}  // namespace benchrnn::native
