// Uses a backend module through the C header alone, on tensors that are already on the GPU. It
// prints the norm of the error of a small tanh RNN.
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "benchrnn/backend.h"
#include "plain_cudnn.cuh"

namespace {

constexpr int kSteps = 3, kWidth = 8;

benchrnn_tensor dense(std::initializer_list<int64_t> dims) {
  benchrnn_tensor tensor{.rank = static_cast<int32_t>(dims.size()), .type = BENCHRNN_F32};
  std::ranges::copy(dims, tensor.dims);
  int64_t stride = 1;
  for (int axis = tensor.rank - 1; axis >= 0; stride *= tensor.dims[axis--])
    tensor.strides[axis] = stride;
  return tensor;
}

std::vector<float> waves(size_t count, float frequency) {
  std::vector<float> values(count);
  for (size_t at = 0; at < count; ++at) values[at] = 0.4F * std::sin(frequency * at * at);
  return values;
}

benchrnn_problem make_problem() {
  benchrnn_problem problem{.device = {.engine = BENCHRNN_GPU, .prefer_ymm = -1},
                           .cell = BENCHRNN_RNN,
                           .activation = BENCHRNN_TANH,
                           .layers = 1,
                           .steps = kSteps,
                           .batch = 1,
                           .input_channels = kWidth,
                           .state_channels = kWidth,
                           .hidden_channels = kWidth,
                           .output_channels = kWidth,
                           .device_pointers = 1};
  auto& tensors = problem.tensors;
  tensors[BENCHRNN_SRC_LAYER] = tensors[BENCHRNN_DST_LAYER] = dense({kSteps, 1, kWidth});
  tensors[BENCHRNN_WEIGHTS_LAYER] = tensors[BENCHRNN_WEIGHTS_ITER] =
      dense({1, 1, kWidth, 1, kWidth});
  tensors[BENCHRNN_BIAS] = dense({1, 1, 1, kWidth});
  return problem;
}

void run_module(const char* path, void* const* data) {
  const auto entry = reinterpret_cast<decltype(&benchrnn_backend_entry)>(
      dlsym(dlopen(path, RTLD_NOW), "benchrnn_backend_entry"));
  const benchrnn_backend& backend = *entry();
  const benchrnn_host host{.explain = [](void*, const char* text) { std::puts(text); },
                           .select = [](void*, const char*) { return 1; }};
  benchrnn_problem problem = make_problem();
  benchrnn_plan plan{};
  void* instance = nullptr;
  double seconds = 0;
  check(backend.create(&problem, &host, &plan, &instance));
  check(backend.load(instance, data));
  check(backend.run(instance, BENCHRNN_FORWARD, &seconds));
  check(backend.store(instance));
  backend.destroy(instance);
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const auto x = waves(kSteps * kWidth, 0.37F), bias = waves(kWidth, 0.11F);
  const auto w = waves(kWidth * kWidth, 0.61F), u = waves(kWidth * kWidth, 0.83F);
  const auto output = on_device(x);
  const std::pair<int, std::shared_ptr<float>> tensors[] = {{BENCHRNN_SRC_LAYER, on_device(x)},
                                                            {BENCHRNN_WEIGHTS_LAYER, on_device(w)},
                                                            {BENCHRNN_WEIGHTS_ITER, on_device(u)},
                                                            {BENCHRNN_BIAS, on_device(bias)},
                                                            {BENCHRNN_DST_LAYER, output}};
  void* data[BENCHRNN_TENSOR_COUNT] = {};
  for (const auto& [id, memory] : tensors) data[id] = memory.get();
  check(cudaDeviceSynchronize());
  run_module(arguments[1], data);

  const std::vector<float> y = on_host(output, x.size());
  double squares = 0;
  for (int at = 0; at < kSteps * kWidth; ++at) {
    const int first = at / kWidth * kWidth, channel = at % kWidth;
    double sum = bias[channel];
    for (int input = 0; input < kWidth; ++input) {
      sum += x[first + input] * w[input * kWidth + channel];
      if (first > 0) sum += y[first - kWidth + input] * u[input * kWidth + channel];
    }
    squares += std::pow(y[at] - std::tanh(sum), 2);
  }
  std::printf("%g\n", std::sqrt(squares));
}
