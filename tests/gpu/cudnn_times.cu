// Times cuDNN on the problems of inputs/gpu_table with none of benchrnn's code. A line has the
// fastest algorithm's time, and the share of it that the host spent in cuDNN's calls: near 1, the
// GPU was waiting for the host.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "plain_cudnn.cuh"

namespace {

struct Problem {
  const char* name;
  Shape shape;
};

const Problem kProblems[] = {
    {"LSTM l1t101mb1sic512", {CUDNN_LSTM, 101, 1, 512}},
    {"LSTM l7t30mb1sic1024", {CUDNN_LSTM, 30, 1, 1024, 1024, 7}},
    {"LSTM l1t50mb64sic512", {CUDNN_LSTM, 50, 64, 512}},
    {"LSTM l1t50mb128sic1024", {CUDNN_LSTM, 50, 128, 1024}},
    {"LSTM l1t629mb128sic128", {CUDNN_LSTM, 629, 128, 128}},
    {"LSTM l1t101mb64sic256", {CUDNN_LSTM, 101, 64, 256, 256, 1, 2}},
    {"LSTM l1t256mb896sic1024", {CUDNN_LSTM, 256, 896, 1024}},
    {"GRU l1t200mb32sic1760", {CUDNN_GRU, 200, 32, 1760}},
    {"GRU l1t83mb512sic256slc92", {CUDNN_GRU, 83, 512, 256, 92}},
    {"RNN l1t200mb32sic1760", {CUDNN_RNN_TANH, 200, 32, 1760}},
};

template <class T>
__global__ void scatter(T* values, size_t count, float size) {
  for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
       at += gridDim.x * blockDim.x) {
    const unsigned bits = (at ^ at * at >> 7) * 0x9e3779b9U;
    values[at] = size * (bits * 0x1p-31F - 1);
  }
}

struct Time {
  float milliseconds = INFINITY;
  double host_share = 0;

  auto operator<=>(const Time&) const = default;
};

Time median_time(const auto& launch) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  launch();
  std::vector<Time> times(7);
  for (Time& time : times) {
    check(cudaDeviceSynchronize());
    check(cudaEventRecord(start));
    const auto began = std::chrono::steady_clock::now();
    launch();
    const std::chrono::duration<double, std::milli> in_calls =
        std::chrono::steady_clock::now() - began;
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&time.milliseconds, start, stop));
    time.host_share = in_calls.count() / time.milliseconds;
  }
  std::ranges::sort(times);
  return times[3];
}

template <class T>
Time time_of(const PlainRnn<T>& rnn, const Shape& shape) {
  std::vector<std::shared_ptr<T>> held;
  const auto random = [&](size_t count, float size) {
    scatter<<<1024, 256>>>(held.emplace_back(on_device<T>(count)).get(), count, size);
    return held.back().get();
  };
  const auto ends = [&](size_t width) {
    const size_t state = shape.layers * shape.directions * shape.batch * shape.channels;
    return typename PlainRnn<T>::Ends{random(width * shape.steps * shape.batch, 1),
                                      random(state, 1), random(state, 1)};
  };
  const size_t parameters = rnn.weight_bytes / sizeof(T),
               outputs = shape.directions * shape.channels;
  T* weights = random(parameters, 1 / std::sqrt(shape.channels));
  T* diff_weights = random(parameters, 1);
  const auto x = ends(shape.inputs), y = ends(outputs), diff_x = ends(shape.inputs),
             diff_y = ends(outputs);
  return median_time([&] {
    rnn.forward(weights, x, y);
    if (rnn.mode == CUDNN_FWD_MODE_TRAINING)
      rnn.backward(weights, x, y, diff_y, diff_x, diff_weights);
  });
}

template <class T>
void print_times(cudnnHandle_t handle, const Problem& problem, const char* type,
                 bool allows_tf32 = false) {
  for (const cudnnForwardMode_t mode : {CUDNN_FWD_MODE_INFERENCE, CUDNN_FWD_MODE_TRAINING}) {
    Time best;
    for (const cudnnRNNAlgo_t algorithm :
         {CUDNN_RNN_ALGO_STANDARD, CUDNN_RNN_ALGO_PERSIST_STATIC,
          CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H, CUDNN_RNN_ALGO_PERSIST_DYNAMIC}) {
      if (algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC && problem.shape.batch > 64) continue;
      try {
        best =
            std::min(best, time_of(PlainRnn<T>(handle, problem.shape, algorithm, mode, allows_tf32),
                                   problem.shape));
      } catch (const std::runtime_error&) {
        if (algorithm == CUDNN_RNN_ALGO_STANDARD) throw;  // the others may refuse
      }
    }
    std::printf("%-26s %-5s %-9s %8.3f ms, host %.2f\n", problem.name, type,
                mode == CUDNN_FWD_MODE_TRAINING ? "training" : "inference", best.milliseconds,
                best.host_share);
    std::fflush(stdout);
  }
}

}  // namespace

int main() {
  cudnnHandle_t handle;
  check(cudnnCreate(&handle));
  for (const Problem& problem : kProblems) {
    print_times<float>(handle, problem, "f32");
    print_times<float>(handle, problem, "tf32", true);
    print_times<__half>(handle, problem, "f16");
    print_times<__nv_bfloat16>(handle, problem, "bf16");
  }
}
