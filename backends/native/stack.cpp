#include "native/stack.hpp"

#include <utility>

#include "cuda/copy.hpp"
#include "cuda/problem.hpp"
#include "native/cluster/kernel.hpp"
#include "native/fused/kernel.hpp"
#include "native/gradients.hpp"
#include "native/layouts.hpp"
#include "native/output.hpp"
#include "native/persistent/kernel.hpp"
#include "native/single_step.hpp"
#include "native/wide/kernel.hpp"

namespace benchrnn::native {
namespace {

int64_t sweep_count(const benchrnn_problem& problem, const Schedule& schedule) {
  return ((problem.steps - 1) / schedule.sweep_steps) + 1;
}

// cuBLASLt's fast tf32 kernels need the terms of each sum to be adjacent, and a layout has them so
// in only one pass. Returns the place in `buffer` for a transposed copy, if the pass needs one.
View transposed_weights(const View& matrix, benchrnn_pass pass, const View& buffer) {
  const bool is_forward = pass == BENCHRNN_FORWARD;
  const View weights = is_forward ? matrix.transposed() : matrix;
  if (!buffer || weights.strides[2] == 1) return {};
  const View transposed = cuda::dense_view(buffer.data, buffer.type, 1, weights.dims[1],
                                           aligned_length(weights.dims[2]))
                              .channels(0, weights.dims[2]);
  return is_forward ? transposed.transposed() : transposed;
}

// If `padded` is present, the first sweep copies the weights there, as outputs by inputs.
void multiply_input(const Sweep& sweep, const View& padded, bool is_first, Queue& queue) {
  if (padded && is_first)
    cuda::copy(padded.channels(0, sweep.input.dims[2]), sweep.weights_layer.transposed(), {},
               queue.stream);
  const View weights = padded ? padded.transposed() : sweep.weights_layer;
  queue.gemm.multiply(input_gates(sweep),
                      own_steps(sweep.input, sweep).channels(0, weights.dims[1]), weights);
}

StepGradients step_gradients(const Wiring& wiring) {
  return {.input = wiring.diff_input(0),
          .weights_layer = wiring.matrix(BENCHRNN_DIFF_WEIGHTS_LAYER, 0),
          .weights_iter = wiring.matrix(BENCHRNN_DIFF_WEIGHTS_ITER, 0),
          .bias = wiring.tensors.part(BENCHRNN_DIFF_BIAS, 0, 0),
          .adds = wiring.problem.overwrite_gradients == 0};
}

}  // namespace

Chip chip_of(const cuda::Device& device) {
  const cudaDeviceProp& properties = device.properties;
  Chip chip{properties.multiProcessorCount, static_cast<int>(properties.sharedMemPerBlockOptin),
            properties.cooperativeLaunch != 0, properties.major == 9};
  if (chip.is_hopper) chip.clusters = cluster::count_clusters();
  return chip;
}

Stack::Stack(cuda::DeviceContext& context, Implementation implementation)
    : problem_(context.problem),
      device_(context.device),
      tensors_(context.mirrors),
      stream_(context.device.stream),
      implementation_(std::move(implementation)),
      buffers_(problem_, implementation_, context.memory),
      queues_(context.device, implementation_.products, buffers_.queues) {}

void Stack::load_constants() const {
  // Only the padding of these must be zeros, and no pass writes it.
  for (const View& padded : {buffers_.input, buffers_.padded_input_weights}) {
    if (buffers_.padded_input_weights)
      cuda::copy(padded.channels(0, padded.strides[1]), {}, {}, stream_);
  }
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

Stack::Layer Stack::layer_of(int64_t index, benchrnn_pass pass) const {
  Layer layer{{problem_, device_, tensors_, buffers_, index},
              pass,
              pass == BENCHRNN_FORWARD ? implementation_.forward : implementation_.backward};
  for (int direction = 0; direction < cuda::direction_count(problem_); ++direction) {
    Sweep& sweep = layer.whole.emplace_back(layer.wiring.sweep(direction));
    const View transposed =
        transposed_weights(sweep.weights_layer, pass,
                           layer.wiring.own().transposed_input_weights.slice(0, direction, 1));
    if (transposed && pass == BENCHRNN_BACKWARD)
      layer.transpositions.emplace_back(transposed, std::exchange(sweep.weights_layer, transposed));
  }
  return layer;
}

void Stack::forward() {
  widen_weights();
  std::vector<Layer> layers;
  for (int64_t index = 0; index < problem_.layers; ++index) {
    Layer& layer = layers.emplace_back(layer_of(index, BENCHRNN_FORWARD));
    for (Sweep& sweep : layer.whole) sweep.keeps_gates &= !implementation_.recomputes;
  }
  if (implementation_.forward.is_wavefront) {
    copy_input(layers.front().wiring);
    run_wavefront(layers);
    queues_.join(problem_.layers);
    finish_output(layers.back());
    return;
  }
  for (const Layer& layer : layers) {
    copy_input(layer.wiring);
    run_layer(layer);
    finish_output(layer);
  }
}

void Stack::backward() {
  std::vector<Layer> layers;
  for (int64_t index = problem_.layers - 1; index >= 0; --index)
    layers.push_back(layer_of(index, BENCHRNN_BACKWARD));
  const bool is_wavefront = implementation_.backward.is_wavefront;
  if (is_wavefront) run_wavefront(layers);
  for (const Layer& layer : layers) {
    const int64_t index = layer.wiring.layer;
    if (implementation_.recomputes) recompute_layer(index);
    if (layer.schedule.as<SingleStep>() != nullptr) {
      backward_single_step(layer.whole[0], step_gradients(layer.wiring), stream_);
      break;
    }
    if (!is_wavefront) run_layer(layer);
    if (is_wavefront && index > 0) {
      for (const Task& task : gradient_tasks(layer)) task(queues_[index]);
    } else {
      queues_.run(gradient_tasks(layer), buffers_.task_queues);
    }
  }
  if (is_wavefront) queues_.join(problem_.layers);
  if (buffers_.diff_input) {
    cuda::copy(tensors_.sequence(BENCHRNN_DIFF_SRC_LAYER), buffers_.diff_input, {}, stream_);
  }
}

void Stack::copy_input(const Wiring& wiring) const {
  if (!wiring.copies_input() || buffers_.copies_input_by_sweep) return;
  const float shift = buffers_.widens() ? problem_.quantization.data_shift : 0;
  cuda::copy(wiring.input(0), wiring.common_input(),
             {.offset = -shift, .lengths = tensors_.lengths(), .zero_padding = true}, stream_);
}

void Stack::widen_weights() const {
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    const View& wide = buffers_.wide_weights.at(id);
    if (!wide) continue;
    std::byte* narrow = tensors_.data(static_cast<benchrnn_tensor_id>(id));
    cuda::copy(wide, cuda::dense_view(narrow, BENCHRNN_S8, 1, 1, wide.dims[2]), {}, stream_);
  }
}

void Stack::run_layer(const Layer& layer) {
  if (layer.schedule.as<SingleStep>() != nullptr) {
    for (const Sweep& sweep : layer.whole) forward_single_step(sweep, stream_);
    return;
  }
  for (int64_t index = 0; index < sweep_count(problem_, layer.schedule); ++index)
    run_sweep(layer, index, queues_[0]);
}

// Each layer has the queue of its number. `layers` are in the order in which they feed each other.
void Stack::run_wavefront(const std::vector<Layer>& layers) {
  queues_.fork(problem_.layers);
  for (int64_t index = 0; index < sweep_count(problem_, layers[0].schedule); ++index) {
    for (const Queue* feeder = nullptr; const Layer& layer : layers) {
      Queue& queue = queues_[layer.wiring.layer];
      run_sweep(layer, index, queue, feeder);
      feeder = &queue;
    }
  }
}

void Stack::run_sweep(const Layer& layer, int64_t index, Queue& queue, const Queue* feeder) {
  const Schedule& schedule = layer.schedule;
  const bool is_forward = layer.pass == BENCHRNN_FORWARD;
  const int64_t place = is_forward ? index : sweep_count(problem_, schedule) - 1 - index;
  Sweeps parts;
  std::vector<Task> tasks;
  for (int direction = 0; const Sweep& whole : layer.whole) {
    const Sweep& part = parts.emplace_back(layer.wiring.part_of(
        whole, direction++, place * schedule.sweep_steps, schedule.sweep_steps));
    if (!is_forward || schedule.takes_input()) continue;
    const View padded =
        layer.wiring.layer == 0 ? buffers_.padded_input_weights.slice(0, direction - 1, 1) : View{};
    const View uncopied = layer.wiring.layer == 0 && buffers_.copies_input_by_sweep
                              ? own_steps(layer.wiring.common_input(), part)
                              : View{};
    tasks.emplace_back([=](Queue& on) {
      if (uncopied) cuda::copy(own_steps(part.input, part), uncopied, {}, on.stream);
      multiply_input(part, padded, index == 0, on);
    });
  }
  const Task prepare = preparation(layer, index == 0);
  if (schedule.is_wavefront) {
    if (prepare) prepare(queue);
    if (feeder != nullptr) queue.follow(*feeder);
    for (const Task& task : tasks) task(queue);
  } else {
    if (prepare) tasks.push_back(prepare);
    queues_.run(tasks, buffers_.task_queues);
  }
  run_recurrence(layer, parts, index == 0, queue);
  for (const auto& [transposed, original] : layer.transpositions) {
    if (index == 0) cuda::copy(transposed, original, {}, queue.stream);
  }
  if (!is_forward && schedule.is_wavefront && layer.wiring.layer > 0)
    propagate_to_input(layer.wiring, parts, queue.gemm);
}

Task Stack::preparation(const Layer& layer, bool is_first) const {
  std::byte* scratch = layer.wiring.own().kernel_scratch.data;
  if (const auto* tiling = layer.schedule.as<cluster::Tiling>(); tiling != nullptr && is_first) {
    return [=, &layer](const Queue& on) {
      cluster::pack_weights(layer.whole, *tiling, scratch, on.stream);
    };
  }
  if (const auto* tiling = layer.schedule.as<wide::Tiling>()) {
    return [=, &layer](const Queue& on) {
      wide::clear_exchange(*tiling, scratch, on.stream);
      if (is_first) wide::pack_weights(layer.whole, *tiling, scratch, on.stream);
    };
  }
  return {};
}

void Stack::run_recurrence(const Layer& layer, const Sweeps& sweeps, bool is_first,
                           Queue& queue) const {
  std::byte* scratch = layer.wiring.own().kernel_scratch.data;
  if (const auto* tiling = layer.schedule.as<cluster::Tiling>())
    return cluster::run(sweeps, *tiling, scratch, queue.stream);
  if (const auto* tiling = layer.schedule.as<persistent::Tiling>())
    return persistent::run(sweeps, *tiling, scratch, queue.stream);
  if (const auto* tiling = layer.schedule.as<wide::Tiling>())
    return wide::run(sweeps, *tiling, scratch, queue.stream);
  for (int direction = 0; Sweep sweep : sweeps) {
    if (const auto* tiling = layer.schedule.as<fused::Tiling>()) {
      const fused::Tiling narrowed =
          fused::for_input(*tiling, static_cast<int>(sweep.input.dims[2]));
      fused::pack_weights(sweep, narrowed, scratch, queue.stream);
      fused::run(sweep, narrowed, scratch, queue.stream);
      continue;
    }
    if (const View transposed = transposed_weights(
            sweep.weights_iter, layer.pass, buffers_.transposed_weights.slice(0, direction++, 1))) {
      if (is_first) cuda::copy(transposed, sweep.weights_iter, {}, queue.stream);
      sweep.weights_iter = transposed;
    }
    const auto run = layer.pass == BENCHRNN_FORWARD ? forward_stepwise : backward_stepwise;
    run(sweep, buffers_.step, queue.gemm, queue.stream);
  }
}

void Stack::finish_output(const Layer& layer) const {
  const Sweeps& sweeps = layer.whole;
  const View output = layer.wiring.combined_output();
  if (!output || buffers_.sweeps_write_output) return;
  if (problem_.direction == BENCHRNN_SUM) {
    write_output(output, sweeps[0], sweeps[1].next_state, stream_);
    return;
  }
  for (int direction = 0; const Sweep& sweep : sweeps)
    write_output(layer.wiring.own_channels(output, direction++), sweep, {}, stream_);
}

void Stack::recompute_layer(int64_t index) {
  Layer layer = layer_of(index, BENCHRNN_FORWARD);
  for (Sweep& sweep : layer.whole) sweep.output = sweep.dst_iter = sweep.dst_iter_c = {};
  run_layer(layer);
}

// A wavefront has already passed the input's gradient down, a sweep at a time.
std::vector<Task> Stack::gradient_tasks(const Layer& layer) {
  std::vector<Task> tasks;
  if (!layer.schedule.is_wavefront || layer.wiring.layer == 0) {
    tasks.emplace_back(
        [&layer](Queue& queue) { propagate_to_input(layer.wiring, layer.whole, queue.gemm); });
  }
  for (int direction = 0; const Sweep& sweep : layer.whole)
    add_parameter_tasks(layer.wiring, direction++, sweep, tasks);
  return tasks;
}

}  // namespace benchrnn::native
