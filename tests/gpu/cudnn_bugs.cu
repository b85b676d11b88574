// Shows two faults of cuDNN's persistent algorithms with none of benchrnn's code. It prints a line
// for each, which starts with "present" or "absent".
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "plain_cudnn.cuh"

namespace {

// `weight` gives each element of the weight space, which starts with the input weights.
template <class T>
std::vector<T> infer(cudnnRNNAlgo_t algorithm, const Shape& shape, const std::vector<T>& x,
                     float (*weight)(int)) {
  cudnnHandle_t handle;
  check(cudnnCreate(&handle));
  const PlainRnn<T> rnn(handle, shape, algorithm, CUDNN_FWD_MODE_INFERENCE);
  std::vector<T> weights(rnn.weight_bytes / sizeof(T));
  for (size_t at = 0; at < weights.size(); ++at) weights[at] = weight(at);
  const auto held_weights = on_device(weights), input = on_device(x), output = on_device(x);
  rnn.forward(held_weights.get(), {input.get()}, {output.get()});
  return on_host(output, x.size());
}

__global__ void approximate_tanh(float* values) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(values[threadIdx.x]));
}

// One step of a tanh RNN with identity input weights and nothing else is y = tanh(x).
void show_approximate_tanh() {
  std::vector<float> x(64);
  for (int at = 0; at < 64; ++at) x[at] = 0.0371F * (at - 31.5F);
  const auto approximated = on_device(x);
  approximate_tanh<<<1, 64>>>(approximated.get());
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
  const Shape layer{CUDNN_LSTM, 2, 64, 48};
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
