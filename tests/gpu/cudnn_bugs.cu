// Shows two faults of cuDNN's persistent algorithms with none of benchrnn's code. It prints a line
// for each, which starts with "present" or "absent".
#include <cuda_fp16.h>
#include <cudnn.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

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

template <class T>
std::vector<T> on_host(const T* data, size_t count) {
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

struct Layer {
  cudnnRNNMode_t cell;
  int steps, batch, channels;
};

// `weight` gives each element of the weight space, which starts with the input weights.
template <class T>
std::vector<T> infer(cudnnRNNAlgo_t algorithm, Layer layer, const std::vector<T>& x,
                     float (*weight)(int)) {
  const auto [cell, steps, batch, channels] = layer;
  const cudnnDataType_t type = sizeof(T) == 4 ? CUDNN_DATA_FLOAT : CUDNN_DATA_HALF;
  const std::vector<int> lengths(batch, steps);
  const int dims[] = {1, batch, channels}, strides[] = {batch * channels, channels, 1};
  cudnnHandle_t handle;
  cudnnRNNDescriptor_t rnn;
  cudnnRNNDataDescriptor_t sequence;
  cudnnTensorDescriptor_t state;
  check(cudnnCreate(&handle));
  check(cudnnCreateRNNDescriptor(&rnn));
  check(cudnnSetRNNDescriptor_v8(rnn, algorithm, cell, CUDNN_RNN_DOUBLE_BIAS, CUDNN_UNIDIRECTIONAL,
                                 CUDNN_LINEAR_INPUT, type, CUDNN_DATA_FLOAT,
                                 sizeof(T) == 4 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH, channels,
                                 channels, channels, 1, nullptr, 0));
  check(cudnnCreateRNNDataDescriptor(&sequence));
  check(cudnnSetRNNDataDescriptor(sequence, type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, steps,
                                  batch, channels, lengths.data(), nullptr));
  check(cudnnCreateTensorDescriptor(&state));
  check(cudnnSetTensorNdDescriptor(state, type, 3, dims, strides));
  size_t weight_bytes, work_bytes, reserve_bytes;
  check(cudnnGetRNNWeightSpaceSize(handle, rnn, &weight_bytes));
  check(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_INFERENCE, sequence, &work_bytes,
                                  &reserve_bytes));

  std::vector<T> weights(weight_bytes / sizeof(T));
  for (size_t at = 0; at < weights.size(); ++at) weights[at] = weight(at);
  T* y = on_device(x);
  check(cudnnRNNForward(handle, rnn, CUDNN_FWD_MODE_INFERENCE, on_device(lengths), sequence,
                        on_device(x), sequence, y, state, nullptr, nullptr, state, nullptr, nullptr,
                        weight_bytes, on_device(weights), work_bytes,
                        on_device(std::vector<char>(work_bytes)), 0, nullptr));
  return on_host(y, x.size());
}

__global__ void approximate_tanh(float* values) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(values[threadIdx.x]));
}

// One step of a tanh RNN with identity input weights and nothing else is y = tanh(x).
void show_approximate_tanh() {
  std::vector<float> x(64);
  for (int at = 0; at < 64; ++at) x[at] = 0.0371F * (at - 31.5F);
  float* approximated = on_device(x);
  approximate_tanh<<<1, 64>>>(approximated);
  const auto identity = [](int at) { return at < 64 * 64 && at % 65 == 0 ? 1.0F : 0.0F; };
  const std::vector<float> y =
      infer(CUDNN_RNN_ALGO_PERSIST_STATIC, {CUDNN_RNN_TANH, 1, 1, 64}, x, +identity);
  double worst = 0;
  for (int at = 0; at < 64; ++at)
    worst = std::max(worst, std::abs(y[at] / std::tanh(double{x[at]}) - 1));
  std::printf("%s: PERSIST_STATIC's f32 tanh is tanh.approx (worst error %.0f roundoffs)\n",
              y == on_host(approximated, 64) ? "present" : "absent", worst * 0x1p24);
}

void show_wrong_small_lstm() {
  const Layer layer{CUDNN_LSTM, 2, 64, 48};
  std::vector<__half> x(layer.steps * layer.batch * layer.channels);
  for (size_t at = 0; at < x.size(); ++at) x[at] = std::sin(at * at * 0.37);
  const auto weight = [](int at) { return static_cast<float>(0.2 * std::sin(0.61 * at * at)); };
  const auto standard = infer(CUDNN_RNN_ALGO_STANDARD, layer, x, +weight);
  const auto small = infer(CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H, layer, x, +weight);
  int differing = 0;
  for (size_t at = 0; at < x.size(); ++at)
    differing += !(std::abs(float{standard[at]} - float{small[at]}) < 0.01F);
  std::printf("%s: PERSIST_STATIC_SMALL_H's f16 LSTM is wrong (%d of %zu outputs)\n",
              differing > 0 ? "present" : "absent", differing, x.size());
}

}  // namespace

int main() {
  show_approximate_tanh();
  show_wrong_small_lstm();
}
