// cuDNN's RNN with none of benchrnn's code, for programs that give a second opinion.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cudnn.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

template <class Status>
void check(Status status) {
  if (status != 0) throw std::runtime_error("error " + std::to_string(status));
}

template <class T>
std::shared_ptr<T> on_device(size_t count) {
  T* data = nullptr;
  check(cudaMalloc(&data, count * sizeof(T)));
  return {data, cudaFree};
}

template <class T>
std::shared_ptr<T> on_device(const std::vector<T>& values) {
  const auto data = on_device<T>(values.size());
  check(cudaMemcpy(data.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return data;
}

template <class T>
std::vector<T> on_host(const std::shared_ptr<T>& data, size_t count) {
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), data.get(), count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

struct Shape {
  cudnnRNNMode_t cell;
  int steps, batch, channels;
  int inputs = channels, layers = 1, directions = 1;
};

// Its descriptors last as long as the process.
template <class T>
struct PlainRnn {
  PlainRnn(cudnnHandle_t handle, const Shape& shape, cudnnRNNAlgo_t algorithm,
           cudnnForwardMode_t mode, bool allows_tf32 = false)
      : handle(handle), mode(mode) {
    constexpr cudnnDataType_t kType = std::is_same_v<T, float>    ? CUDNN_DATA_FLOAT
                                      : std::is_same_v<T, __half> ? CUDNN_DATA_HALF
                                                                  : CUDNN_DATA_BFLOAT16;
    const cudnnMathType_t f32_math = allows_tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
    const auto [cell, steps, batch, channels, inputs, layers, directions] = shape;
    check(cudnnCreateRNNDescriptor(&rnn));
    check(cudnnSetRNNDescriptor_v8(rnn, algorithm, cell, CUDNN_RNN_DOUBLE_BIAS,
                                   directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
                                   CUDNN_LINEAR_INPUT, kType, CUDNN_DATA_FLOAT,
                                   sizeof(T) == 4 ? f32_math : CUDNN_TENSOR_OP_MATH, inputs,
                                   channels, channels, layers, nullptr, 0));
    if (algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC)
      check(cudnnBuildRNNDynamic(handle, rnn, batch));
    const std::vector<int> row_lengths(batch, steps);
    lengths = on_device(row_lengths);
    for (const auto [sequence, width] :
         {std::pair{&input, inputs}, {&output, directions * channels}}) {
      check(cudnnCreateRNNDataDescriptor(sequence));
      check(cudnnSetRNNDataDescriptor(*sequence, kType, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                                      steps, batch, width, row_lengths.data(), nullptr));
    }
    const int dims[] = {layers * directions, batch, channels},
              strides[] = {batch * channels, channels, 1};
    check(cudnnCreateTensorDescriptor(&state));
    check(cudnnSetTensorNdDescriptor(state, kType, 3, dims, strides));
    check(cudnnGetRNNWeightSpaceSize(handle, rnn, &weight_bytes));
    check(cudnnGetRNNTempSpaceSizes(handle, rnn, mode, input, &work_bytes, &reserve_bytes));
    work = on_device<char>(work_bytes);
    reserve = on_device<char>(reserve_bytes);
  }

  // Any state may be null.
  struct Ends {
    T *sequence, *h = nullptr, *c = nullptr;
  };

  void forward(const T* weights, Ends x, Ends y) const {
    check(cudnnRNNForward(handle, rnn, mode, lengths.get(), input, x.sequence, output, y.sequence,
                          state, x.h, y.h, state, x.c, y.c, weight_bytes, weights, work_bytes,
                          work.get(), reserve_bytes, reserve.get()));
  }

  void backward(const T* weights, Ends x, Ends y, Ends diff_y, Ends diff_x, T* diff_weights) const {
    check(cudnnRNNBackwardData_v8(handle, rnn, lengths.get(), output, y.sequence, diff_y.sequence,
                                  input, diff_x.sequence, state, x.h, diff_y.h, diff_x.h, state,
                                  x.c, diff_y.c, diff_x.c, weight_bytes, weights, work_bytes,
                                  work.get(), reserve_bytes, reserve.get()));
    check(cudnnRNNBackwardWeights_v8(handle, rnn, CUDNN_WGRAD_MODE_ADD, lengths.get(), input,
                                     x.sequence, state, x.h, output, y.sequence, weight_bytes,
                                     diff_weights, work_bytes, work.get(), reserve_bytes,
                                     reserve.get()));
  }

  cudnnHandle_t handle;
  cudnnForwardMode_t mode;
  cudnnRNNDescriptor_t rnn;
  cudnnRNNDataDescriptor_t input, output;
  cudnnTensorDescriptor_t state;
  size_t weight_bytes, work_bytes, reserve_bytes;
  std::shared_ptr<int> lengths;
  std::shared_ptr<char> work, reserve;
};
