// cuDNN's persistent algorithms compute an f32 RNN's tanh with the tanh.approx instruction, even
// under CUDNN_FMA_MATH. This program uses none of benchrnn. It exits with 1 while that is so.
//
// One step of a tanh RNN with identity input weights and nothing else is y = tanh(x).
#include <cudnn.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int kChannels = 64;

template <class Status>
void check(Status status) {
  if (status == 0) return;
  std::printf("error %d\n", static_cast<int>(status));
  std::exit(2);
}

template <class T>
T* on_device(const std::vector<T>& values) {
  T* data = nullptr;
  check(cudaMalloc(&data, values.size() * sizeof(T)));
  check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return data;
}

std::vector<float> on_host(const float* data) {
  std::vector<float> values(kChannels);
  check(cudaMemcpy(values.data(), data, kChannels * sizeof(float), cudaMemcpyDeviceToHost));
  return values;
}

__global__ void approximate_tanh(float* values) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(values[threadIdx.x]));
}

std::vector<float> cudnn_tanh(cudnnRNNAlgo_t algorithm, const std::vector<float>& x) {
  cudnnHandle_t handle;
  cudnnRNNDescriptor_t rnn;
  cudnnRNNDataDescriptor_t sequence;
  cudnnTensorDescriptor_t state;
  const int length = 1, dims[] = {1, 1, kChannels}, strides[] = {kChannels, kChannels, 1};
  check(cudnnCreate(&handle));
  check(cudnnCreateRNNDescriptor(&rnn));
  check(cudnnSetRNNDescriptor_v8(rnn, algorithm, CUDNN_RNN_TANH, CUDNN_RNN_DOUBLE_BIAS,
                                 CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT,
                                 CUDNN_DATA_FLOAT, CUDNN_FMA_MATH, kChannels, kChannels, kChannels,
                                 1, nullptr, 0));
  check(cudnnCreateRNNDataDescriptor(&sequence));
  check(cudnnSetRNNDataDescriptor(sequence, CUDNN_DATA_FLOAT,
                                  CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, 1, 1, kChannels, &length,
                                  nullptr));
  check(cudnnCreateTensorDescriptor(&state));
  check(cudnnSetTensorNdDescriptor(state, CUDNN_DATA_FLOAT, 3, dims, strides));
  size_t weight_bytes, work_bytes, reserve_bytes;
  check(cudnnGetRNNWeightSpaceSize(handle, rnn, &weight_bytes));
  check(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_INFERENCE, sequence, &work_bytes,
                                  &reserve_bytes));

  std::vector<float> weights(weight_bytes / sizeof(float));  // the input weights come first
  for (int at = 0; at < kChannels; ++at) weights[at * kChannels + at] = 1;
  float* y = on_device(x);
  check(cudnnRNNForward(handle, rnn, CUDNN_FWD_MODE_INFERENCE, on_device(std::vector{length}),
                        sequence, on_device(x), sequence, y, state, nullptr, nullptr, state,
                        nullptr, nullptr, weight_bytes, on_device(weights), work_bytes,
                        on_device(std::vector<char>(work_bytes)), 0, nullptr));
  return on_host(y);
}

}  // namespace

int main() {
  std::vector<float> x(kChannels);
  for (int at = 0; at < kChannels; ++at) x[at] = 0.0371F * (at - 31.5F);
  float* approximated = on_device(x);
  approximate_tanh<<<1, kChannels>>>(approximated);
  const std::vector<float> approximate = on_host(approximated);

  bool is_approximate = false;
  for (const auto algorithm : {CUDNN_RNN_ALGO_STANDARD, CUDNN_RNN_ALGO_PERSIST_STATIC,
                               CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H}) {
    const std::vector<float> y = cudnn_tanh(algorithm, x);
    double worst = 0;
    for (int at = 0; at < kChannels; ++at)
      worst = std::max(worst, std::abs(y[at] / std::tanh(double{x[at]}) - 1));
    std::printf("algorithm %d: worst error %.0f roundoffs, %s tanh.approx\n", algorithm,
                worst * 0x1p24, y == approximate ? "the same bits as" : "unlike");
    is_approximate |= y == approximate;
  }
  return is_approximate ? 1 : 0;
}
