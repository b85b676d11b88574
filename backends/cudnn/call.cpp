#include "cudnn/call.hpp"

#include <algorithm>

#include "benchrnn/two_biases.hpp"

namespace benchrnn::cudnn {
namespace {

using cuda::View;

constexpr std::array kSequences{BENCHRNN_SRC_LAYER, BENCHRNN_DST_LAYER, BENCHRNN_DIFF_SRC_LAYER,
                                BENCHRNN_DIFF_DST_LAYER};
constexpr std::array kStates{BENCHRNN_SRC_ITER,      BENCHRNN_SRC_ITER_C,
                             BENCHRNN_DST_ITER,      BENCHRNN_DST_ITER_C,
                             BENCHRNN_DIFF_SRC_ITER, BENCHRNN_DIFF_SRC_ITER_C,
                             BENCHRNN_DIFF_DST_ITER, BENCHRNN_DIFF_DST_ITER_C};

bool is_input(benchrnn_tensor_id id) {
  return id < BENCHRNN_DST_LAYER || id >= BENCHRNN_DIFF_DST_LAYER;
}

bool is_weight_gradient(benchrnn_tensor_id id) {
  return id >= BENCHRNN_DIFF_WEIGHTS_LAYER && id <= BENCHRNN_DIFF_BIAS;
}

bool has_output_channels(benchrnn_tensor_id id) {
  return id == BENCHRNN_DST_LAYER || id == BENCHRNN_DIFF_DST_LAYER;
}

// The share of a sequence or a state that a call with so many directions needs.
size_t packed_bytes(const benchrnn_problem& problem, benchrnn_tensor_id id, int directions) {
  const benchrnn_tensor& tensor = problem.tensors[id];
  int64_t elements = tensor.dims[0] * directions * tensor.dims[2] * tensor.dims[3];
  if (tensor.rank == 3) {
    elements = problem.steps * problem.batch *
               (has_output_channels(id) ? directions * problem.output_channels : tensor.dims[2]);
  }
  return static_cast<size_t>(elements) * element_bytes(tensor.type);
}

int64_t span_elements(const benchrnn_tensor& tensor) {
  return static_cast<int64_t>(span_bytes(tensor) / element_bytes(tensor.type));
}

}  // namespace

Call::Call(cuda::DeviceContext& context, const Coverage& coverage, cudnnRNNAlgo_t algorithm)
    : context_(context),
      problem_(context.problem),
      coverage_(coverage),
      network_(problem_, coverage, algorithm, handle_for(context.device)) {
  cuda::Memory& memory = context.memory;
  const auto allocate = [&](benchrnn_tensor_id id) {
    if (!cuda::has(problem_, id)) return;
    buffers_.at(id) = memory.allocate(std::string("cuDNN's ") + cuda::tensor_name(id),
                                      packed_bytes(problem_, id, coverage.directions));
  };
  std::ranges::for_each(kSequences, allocate);
  std::ranges::for_each(kStates, allocate);
  weights_ = memory.allocate("cuDNN's weights", network_.weight_bytes, cuda::Contents::weights);
  if (problem_.purpose == BENCHRNN_GRADIENTS) {
    weight_gradients_ = memory.allocate("cuDNN's weight gradients", network_.weight_bytes);
  }
  if (cuda::has(problem_, BENCHRNN_BIAS)) {
    const auto count = static_cast<size_t>(span_elements(problem_.tensors[BENCHRNN_BIAS]));
    bias_parts_ = memory.allocate("the bias's two parts", 2 * count * sizeof(float));
  }
  work_ = memory.allocate("cuDNN's work space", network_.work_bytes);
  if (network_.reserve_bytes != 0) {
    reserve_ = memory.allocate("cuDNN's reserve space", network_.reserve_bytes);
  }
  lengths_ = reinterpret_cast<int32_t*>(
      memory.allocate("cuDNN's lengths", network_.lengths.size() * sizeof(int32_t)));
}

void Call::add_sequence(benchrnn_tensor_id id) {
  if (!cuda::has(problem_, id)) return;
  const View original = context_.mirrors.sequence(id);
  const int parts = has_output_channels(id) ? coverage_.directions : 1;
  const int64_t channels = has_output_channels(id) ? problem_.output_channels : original.dims[2];
  View packed = cuda::dense_view(buffers_.at(id), original.type, problem_.steps, problem_.batch,
                                 parts * channels);
  if (network_.batch_major) {
    packed.strides[0] = packed.dims[2];
    packed.strides[1] = problem_.steps * packed.dims[2];
  }
  for (int part = 0; part < parts; ++part) {
    const int direction = coverage_.first_direction + part;
    const int64_t first =
        has_output_channels(id) ? cuda::first_output_channel(problem_, direction) : 0;
    // cuDNN promises to fill the padding of its output, but not of its input's gradient.
    const cuda::CopyOptions options{.add = !is_input(id) && direction == 1 && first == 0,
                                    .lengths = lengths_,
                                    .reverse = coverage_.reversed,
                                    .zero_padding = id == BENCHRNN_DIFF_SRC_LAYER};
    transfers_.push_back({id, original.channels(first, channels),
                          packed.channels(part * channels, channels), options});
  }
}

void Call::add_state(benchrnn_tensor_id id) {
  if (!cuda::has(problem_, id)) return;
  for (int part = 0; part < coverage_.directions; ++part) {
    View original = context_.mirrors.part(id, 0, coverage_.first_direction + part);
    original.dims[0] = problem_.layers;
    original.strides[0] = problem_.tensors[id].strides[0];
    const View packed = cuda::dense_view(buffers_.at(id), original.type, problem_.layers,
                                         coverage_.directions * problem_.batch, original.dims[2]);
    transfers_.push_back(
        {id, original, packed.slice(1, part * problem_.batch, problem_.batch), {}});
  }
}

void Call::add_parameters(std::byte* weight_space, bool gradients) {
  for (int64_t index = 0; index < problem_.layers * coverage_.directions; ++index) {
    for (const Parameter& parameter : parameters(problem_)) {
      const auto id = gradients ? cuda::gradient_of(parameter.tensor) : parameter.tensor;
      const auto placed = gradients ? in_gradient(problem_, parameter) : parameter;
      if (placed && cuda::has(problem_, id)) add_parameter(weight_space, index, *placed, id);
    }
  }
}

void Call::add_parameter(std::byte* weight_space, int64_t pseudo_layer, const Parameter& parameter,
                         benchrnn_tensor_id id) {
  const int64_t layer = pseudo_layer / coverage_.directions;
  const int64_t direction = coverage_.first_direction + (pseudo_layer % coverage_.directions);
  const benchrnn_tensor& tensor = problem_.tensors[id];
  const Placement at = place(parameter, tensor, layer, direction);
  const auto packed_with = [&](int64_t inputs) {
    return cuda::dense_view(
        network_.locate(weight_space, pseudo_layer, parameter, at.outputs * inputs), tensor.type, 1,
        at.outputs, inputs);
  };
  const View original{
      context_.mirrors.data(id) + (at.offset * static_cast<int64_t>(element_bytes(tensor.type))),
      tensor.type,
      {1, at.outputs, at.inputs},
      {0, at.output_stride, at.input_stride}};
  if (parameter.tensor == BENCHRNN_WEIGHTS_LAYER) {
    const int64_t used = cuda::layer_input_channels(problem_, layer);
    const int64_t inputs = layer == 0 ? used : coverage_.directions * problem_.output_channels;
    add_input_weights(id, original.channels(0, used), packed_with(inputs), direction);
    if (used < at.inputs && is_weight_gradient(id) && !is_packed(id))
      transfers_.push_back({id, original.channels(used, at.inputs - used), {}, {}});
    return;
  }
  Transfer transfer{id, original, packed_with(at.inputs), {.add = parameter.is_second_part}};
  if (id == BENCHRNN_BIAS) {
    const int gates = cuda::gate_count(problem_.cell);
    const int64_t half = 2 * (layer * tensor.dims[1] + direction) + parameter.linear_layer / gates;
    const int64_t line = half * gates + std::min(parameter.gate, gates - 1);
    transfer.source = cuda::dense_view(bias_parts_ + line * at.inputs * int64_t{sizeof(float)},
                                       BENCHRNN_F32, 1, 1, at.inputs);
  }
  transfers_.push_back(transfer);
}

// cuDNN's layer may have inputs for both directions where the problem's has them for one.
void Call::add_input_weights(benchrnn_tensor_id id, const View& original, const View& packed,
                             int64_t direction) {
  const int64_t inputs = original.dims[2];
  const bool has_halves = packed.dims[2] > inputs;
  const bool takes_sum = has_halves && problem_.stack == BENCHRNN_JOINED;
  const int64_t first = has_halves && !takes_sum ? direction * inputs : 0;
  transfers_.push_back({id, original, packed.channels(first, inputs), {}});
  if (!takes_sum) return;
  const bool adds = is_weight_gradient(id);
  transfers_.push_back(
      {id, original, packed.channels(inputs, inputs), {.add = adds}, adds ? View{} : original});
}

// The bias may be in the caller's device memory, so it comes to the host through `bias_parts_`.
void Call::upload_bias_parts() const {
  const benchrnn_tensor& bias = problem_.tensors[BENCHRNN_BIAS];
  const cudaStream_t stream = context_.device.stream;
  const auto move = [&](void* to, const void* from, size_t count) {
    cuda::check(cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDefault, stream),
                "splitting the bias");
    cuda::check(cudaStreamSynchronize(stream), "splitting the bias");
  };
  const int64_t count = span_elements(bias);
  cuda::copy(cuda::dense_view(bias_parts_, BENCHRNN_F32, 1, 1, count),
             cuda::dense_view(context_.mirrors.data(BENCHRNN_BIAS), bias.type, 1, 1, count), {},
             stream);
  std::vector<float> values(static_cast<size_t>(count));
  move(values.data(), bias_parts_, values.size());
  const std::vector<float> parts =
      split_biases(problem_, [&](int64_t offset) { return values[static_cast<size_t>(offset)]; });
  move(bias_parts_, parts.data(), parts.size());
}

void Call::upload_lengths() const {
  cuda::check(
      cudaMemcpyAsync(lengths_, network_.lengths.data(), network_.lengths.size() * sizeof(int32_t),
                      cudaMemcpyHostToDevice, context_.device.stream),
      "copying the lengths to the GPU");
}

void Call::clear(std::byte* weight_space) const {
  cuda::check(cudaMemsetAsync(weight_space, 0, network_.weight_bytes, context_.device.stream),
              "clearing a weight space");
}

bool Call::is_packed(benchrnn_tensor_id id) const {
  return is_input(id) || (is_weight_gradient(id) && problem_.overwrite_gradients == 0);
}

// Inputs go back too, so that the driver sees any damage to them. The caller's own stay untouched.
bool Call::is_unpacked(benchrnn_tensor_id id) const {
  return !is_input(id) || problem_.device_pointers == 0;
}

void Call::pack() {
  transfers_.clear();
  for (const benchrnn_tensor_id id : kSequences) add_sequence(id);
  for (const benchrnn_tensor_id id : kStates) add_state(id);
  add_parameters(weights_, false);
  clear(weights_);
  if (weight_gradients_ != nullptr) {
    add_parameters(weight_gradients_, true);
    clear(weight_gradients_);
  }
  upload_lengths();
  if (cuda::has(problem_, BENCHRNN_BIAS)) upload_bias_parts();
  for (Transfer transfer : transfers_) {
    if (!is_packed(transfer.tensor)) continue;
    transfer.options.add = false;
    cuda::copy(transfer.packed, transfer.source, transfer.options, context_.device.stream);
  }
}

void Call::unpack() const {
  for (const Transfer& transfer : transfers_) {
    if (!is_unpacked(transfer.tensor)) continue;
    cuda::copy(transfer.original, transfer.packed, transfer.options, context_.device.stream);
  }
}

void Call::forward() const {
  const Network& net = network_;
  check(cudnnRNNForward(
            net.handle, net.rnn.get(), net.mode, lengths_, net.input.get(),
            buffers_[BENCHRNN_SRC_LAYER], net.output.get(), buffers_[BENCHRNN_DST_LAYER],
            net.state.get(), buffers_[BENCHRNN_SRC_ITER], buffers_[BENCHRNN_DST_ITER],
            net.cell_state.get(), buffers_[BENCHRNN_SRC_ITER_C], buffers_[BENCHRNN_DST_ITER_C],
            net.weight_bytes, weights_, net.work_bytes, work_, net.reserve_bytes, reserve_),
        "cudnnRNNForward");
}

void Call::backward() const {
  const Network& net = network_;
  check(cudnnRNNBackwardData_v8(
            net.handle, net.rnn.get(), lengths_, net.output.get(), buffers_[BENCHRNN_DST_LAYER],
            buffers_[BENCHRNN_DIFF_DST_LAYER], net.input.get(), buffers_[BENCHRNN_DIFF_SRC_LAYER],
            net.state.get(), buffers_[BENCHRNN_SRC_ITER], buffers_[BENCHRNN_DIFF_DST_ITER],
            buffers_[BENCHRNN_DIFF_SRC_ITER], net.cell_state.get(), buffers_[BENCHRNN_SRC_ITER_C],
            buffers_[BENCHRNN_DIFF_DST_ITER_C], buffers_[BENCHRNN_DIFF_SRC_ITER_C],
            net.weight_bytes, weights_, net.work_bytes, work_, net.reserve_bytes, reserve_),
        "cudnnRNNBackwardData_v8");
  if (problem_.overwrite_gradients != 0) clear(weight_gradients_);  // cuDNN can only add
  check(cudnnRNNBackwardWeights_v8(
            net.handle, net.rnn.get(), CUDNN_WGRAD_MODE_ADD, lengths_, net.input.get(),
            buffers_[BENCHRNN_SRC_LAYER], net.state.get(), buffers_[BENCHRNN_SRC_ITER],
            net.output.get(), buffers_[BENCHRNN_DST_LAYER], net.weight_bytes, weight_gradients_,
            net.work_bytes, work_, net.reserve_bytes, reserve_),
        "cudnnRNNBackwardWeights_v8");
}

void Call::rehearse() const {
  upload_lengths();
  forward();
  if (problem_.purpose == BENCHRNN_GRADIENTS) backward();
  cuda::check(cudaStreamSynchronize(context_.device.stream), "rehearsing the algorithm");
}

}  // namespace benchrnn::cudnn
