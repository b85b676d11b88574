// Shows three faults of cuDNN with none of benchrnn's code. It prints a line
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

// With zero input, state and bias, and every weight w, the gradient of a GRU's initial state is
// 1/2 + channels * w / 4. Returns its worst error over some w, in roundoffs.
double gru_gradient_error(int channels) {
  using T = __nv_bfloat16;
  cudnnHandle_t handle;
  check(cudnnCreate(&handle));
  const PlainRnn<T> rnn(handle, {CUDNN_GRU, 1, 4, channels}, CUDNN_RNN_ALGO_STANDARD,
                        CUDNN_FWD_MODE_TRAINING);
  const auto filled = [&](T value) { return on_device(std::vector<T>(4 * channels, value)); };
  double worst = 0;
  for (const T weight : {0.0009F, 0.005F, 0.02F}) {
    std::vector<T> weights(rnn.weight_bytes / sizeof(T), 0);
    std::fill_n(weights.begin(), 6 * channels * channels, weight);
    const auto held = on_device(weights), diff_weights = on_device(weights);
    const auto zeros = filled(0), ones = filled(1), y = filled(0), diff_x = filled(0),
               diff_h = filled(0);
    rnn.forward(held.get(), {zeros.get(), zeros.get()}, {y.get()});
    rnn.backward(held.get(), {zeros.get(), zeros.get()}, {y.get()}, {ones.get()},
                 {diff_x.get(), diff_h.get()}, diff_weights.get());
    const double exact = 0.5 + channels * float{weight} / 4.0;
    worst = std::max(worst, std::abs(float{on_host(diff_h, 1)[0]} / exact - 1) * 0x1p8);
  }
  return worst;
}

void show_sums_in_bf16() {
  const double error = gru_gradient_error(255);
  std::printf("%s: STANDARD adds in bf16 (%.1f roundoffs off at 255 channels, %.1f at 256)\n",
              error > 4 ? "present" : "absent", error, gru_gradient_error(256));
}

}  // namespace

int main() {
  show_approximate_tanh();
  show_wrong_small_lstm();
  show_sums_in_bf16();
}
