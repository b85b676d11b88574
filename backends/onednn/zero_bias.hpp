// oneDNN requires a bias. A problem without one gets zeros, as it does from the frameworks.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "benchrnn/module.hpp"

namespace benchrnn::onednn {

template <class Kernel>
class WithZeroBias {
 public:
  WithZeroBias(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : host_(host), problem_(with_bias(problem)), kernel_(problem_, host, plan) {
    for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
      if (problem.tensors[id].rank > 0) problem.tensors[id] = problem_.tensors[id];
    }
  }

  void prepare() { kernel_.prepare(); }

  void load(void* const* given) {
    std::array<void*, BENCHRNN_TENSOR_COUNT> data{};
    std::copy_n(given, data.size(), data.begin());
    for (const auto id : {BENCHRNN_BIAS, BENCHRNN_DIFF_BIAS}) {
      const size_t bytes = span_bytes(problem_.tensors[id]);
      if (data[id] != nullptr || bytes == 0) continue;
      data[id] = host_.allocate(host_.context, bytes, id);
      if (data[id] == nullptr) throw std::bad_alloc();
      std::memset(data[id], 0, bytes);
    }
    kernel_.load(data.data());
  }

  void run(benchrnn_pass pass, double& seconds) { kernel_.run(pass, seconds); }
  void store() { kernel_.store(); }

 private:
  static benchrnn_problem with_bias(benchrnn_problem problem) {
    benchrnn_tensor& bias = problem.tensors[BENCHRNN_BIAS];
    if (bias.rank > 0) return problem;
    const auto& [layers, directions, inputs, gates, channels] =
        problem.tensors[BENCHRNN_WEIGHTS_ITER].dims;
    const bool is_lbr = problem.cell == BENCHRNN_LBR_GRU || problem.cell == BENCHRNN_LBR_AUGRU;
    bias = {4, bias.type, 1, {layers, directions, gates + (is_lbr ? 1 : 0), channels}, {}};
    make_row_major(bias);
    if (problem.purpose == BENCHRNN_GRADIENTS)
      (problem.tensors[BENCHRNN_DIFF_BIAS] = bias).type = BENCHRNN_F32;
    return problem;
  }

  const benchrnn_host& host_;
  benchrnn_problem problem_;
  Kernel kernel_;
};

}  // namespace benchrnn::onednn
