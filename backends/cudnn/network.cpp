#include "cudnn/network.hpp"

#include <limits>

namespace benchrnn::cudnn {
namespace {

int narrow(int64_t size) {
  if (size > std::numeric_limits<int>::max()) {
    throw BackendError(BENCHRNN_UNSUPPORTED, "cuDNN's sizes and strides are 32-bit");
  }
  return static_cast<int>(size);
}

cudnnDataType_t data_type(const benchrnn_problem& problem) {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  if (type == BENCHRNN_F32) return CUDNN_DATA_FLOAT;
  return type == BENCHRNN_F16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

// cuDNN's default rounds f32 operands to tf32, which every mode but strict allows.
cudnnMathType_t math_type(const benchrnn_problem& problem) {
  if (data_type(problem) != CUDNN_DATA_FLOAT) return CUDNN_TENSOR_OP_MATH;
  return problem.math == BENCHRNN_MATH_STRICT ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
}

cudnnRNNMode_t cell_mode(const benchrnn_problem& problem) {
  if (problem.cell == BENCHRNN_LSTM) return CUDNN_LSTM;
  if (problem.cell == BENCHRNN_LBR_GRU) return CUDNN_GRU;
  return problem.activation == BENCHRNN_RELU ? CUDNN_RNN_RELU : CUDNN_RNN_TANH;
}

bool is_batch_major(const benchrnn_problem& problem) {
  const benchrnn_tensor& source = problem.tensors[BENCHRNN_SRC_LAYER];
  return source.strides[1] > source.strides[0];
}

// Rows of equal length in step order are also "packed", which every algorithm accepts.
cudnnRNNDataLayout_t sequence_layout(const benchrnn_problem& problem) {
  if (is_batch_major(problem)) return CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
  return problem.lengths != nullptr ? CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED
                                    : CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
}

std::vector<int32_t> row_lengths(const benchrnn_problem& problem) {
  if (problem.lengths != nullptr) return {problem.lengths, problem.lengths + problem.batch};
  std::vector<int32_t> lengths(static_cast<size_t>(problem.batch), narrow(problem.steps));
  return lengths;
}

void describe_rnn(const Network& network, const benchrnn_problem& problem, int directions,
                  cudnnRNNAlgo_t algorithm) {
  check(cudnnSetDropoutDescriptor(network.dropout.get(), network.handle, 0, nullptr, 0, 0),
        "cudnnSetDropoutDescriptor");
  const bool packed = sequence_layout(problem) == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  check(cudnnSetRNNDescriptor_v8(
            network.rnn.get(), algorithm, cell_mode(problem),
            cuda::has(problem, BENCHRNN_BIAS) ? CUDNN_RNN_DOUBLE_BIAS : CUDNN_RNN_NO_BIAS,
            directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
            data_type(problem), CUDNN_DATA_FLOAT, math_type(problem),
            narrow(problem.input_channels), narrow(problem.hidden_channels),
            narrow(problem.output_channels), narrow(problem.layers), network.dropout.get(),
            packed ? CUDNN_RNN_PADDED_IO_DISABLED : CUDNN_RNN_PADDED_IO_ENABLED),
        "cudnnSetRNNDescriptor_v8");
  if (algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC) {
    check(cudnnBuildRNNDynamic(network.handle, network.rnn.get(), narrow(problem.batch)),
          "cudnnBuildRNNDynamic");
  }
}

void describe_sequence(const SequenceDescriptor& descriptor, const benchrnn_problem& problem,
                       int64_t channels, const std::vector<int32_t>& lengths) {
  static double padding = 0;  // zero in every type
  check(cudnnSetRNNDataDescriptor(descriptor.get(), data_type(problem), sequence_layout(problem),
                                  narrow(problem.steps), narrow(problem.batch), narrow(channels),
                                  lengths.data(), &padding),
        "cudnnSetRNNDataDescriptor");
}

void describe_state(const TensorDescriptor& descriptor, const benchrnn_problem& problem,
                    int directions, int64_t channels) {
  const std::array dims{narrow(problem.layers * directions), narrow(problem.batch),
                        narrow(channels)};
  const std::array strides{narrow(problem.batch * channels), narrow(channels), 1};
  check(cudnnSetTensorNdDescriptor(descriptor.get(), data_type(problem), 3, dims.data(),
                                   strides.data()),
        "cudnnSetTensorNdDescriptor");
}

int64_t element_count(const TensorDescriptor& descriptor) {
  cudnnDataType_t type{};
  int rank = 0;
  std::array<int, 3> dims{1, 1, 1};
  std::array<int, 3> strides{};
  check(cudnnGetTensorNdDescriptor(descriptor.get(), 3, &type, &rank, dims.data(), strides.data()),
        "cudnnGetTensorNdDescriptor");
  return int64_t{dims[0]} * dims[1] * dims[2];
}

}  // namespace

Network::Network(const benchrnn_problem& problem, const Coverage& coverage,
                 cudnnRNNAlgo_t algorithm, cudnnHandle_t handle)
    : handle(handle),
      mode(problem.purpose == BENCHRNN_INFERENCE ? CUDNN_FWD_MODE_INFERENCE
                                                 : CUDNN_FWD_MODE_TRAINING),
      batch_major(is_batch_major(problem)),
      lengths(row_lengths(problem)) {
  describe_rnn(*this, problem, coverage.directions, algorithm);
  describe_sequence(input, problem, problem.input_channels, lengths);
  describe_sequence(output, problem, coverage.directions * problem.output_channels, lengths);
  describe_state(state, problem, coverage.directions, problem.output_channels);
  describe_state(cell_state, problem, coverage.directions, problem.hidden_channels);
  check(cudnnGetRNNWeightSpaceSize(handle, rnn.get(), &weight_bytes), "cudnnGetRNNWeightSpaceSize");
  check(
      cudnnGetRNNTempSpaceSizes(handle, rnn.get(), mode, input.get(), &work_bytes, &reserve_bytes),
      "cudnnGetRNNTempSpaceSizes");
}

std::byte* Network::locate(std::byte* weight_space, int64_t pseudo_layer,
                           const Parameter& parameter, int64_t elements) const {
  const TensorDescriptor matrix;
  const TensorDescriptor bias;
  void* matrix_address = nullptr;
  void* bias_address = nullptr;
  check(cudnnGetRNNWeightParams(handle, rnn.get(), narrow(pseudo_layer), weight_bytes, weight_space,
                                parameter.linear_layer, matrix.get(), &matrix_address, bias.get(),
                                &bias_address),
        "cudnnGetRNNWeightParams");
  const bool is_bias = parameter.tensor == BENCHRNN_BIAS;
  void* address = is_bias ? bias_address : matrix_address;
  if (address == nullptr || element_count(is_bias ? bias : matrix) != elements) {
    throw BackendError(BENCHRNN_FAILED, "cuDNN's linear layer " +
                                            std::to_string(parameter.linear_layer) +
                                            " does not have the expected size");
  }
  return static_cast<std::byte*>(address);
}

}  // namespace benchrnn::cudnn
