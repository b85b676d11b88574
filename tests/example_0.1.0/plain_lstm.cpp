// An example backend: one left-to-right LSTM layer, forward, in f32, for any strides.
#include <algorithm>
#include <array>
#include <benchrnn/module.hpp>
#include <cmath>
#include <initializer_list>
#include <vector>

namespace {

float logistic(float x) { return 1 / (1 + std::exp(-x)); }

class PlainLstm {
 public:
  static std::string describe(const benchrnn_device& device) {
    require(device.engine == BENCHRNN_CPU, "it runs on the CPU");
    return "a plain LSTM";
  }

  PlainLstm(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : problem_(problem) {
    require(problem.cell == BENCHRNN_LSTM && problem.linear == 0, "only an LSTM");
    require(problem.purpose != BENCHRNN_GRADIENTS, "only forward");
    require(problem.layers == 1 && problem.direction == BENCHRNN_LEFT_TO_RIGHT,
            "only one layer, left to right");
    require(problem.tensors[BENCHRNN_SRC_LAYER].type == BENCHRNN_F32, "only f32");
    require(!has(BENCHRNN_WEIGHTS_PEEPHOLE) && !has(BENCHRNN_WEIGHTS_PROJECTION),
            "no peephole or projection");
    require(problem.lengths == nullptr, "no ragged lengths");
    if (host.select(host.context, "plain") == 0) {
      throw benchrnn::BackendError(BENCHRNN_NOT_SELECTED, "");
    }
    benchrnn::name_implementation(plan, "plain");
  }

  void load(void* const* data) { std::copy_n(data, data_.size(), data_.begin()); }

  void run(benchrnn_pass /*pass*/, double& /*seconds*/) {
    for (int64_t row = 0; row < problem_.batch; ++row) {
      std::vector<float> h = initial(BENCHRNN_SRC_ITER, row, problem_.state_channels);
      std::vector<float> c = initial(BENCHRNN_SRC_ITER_C, row, problem_.hidden_channels);
      for (int64_t step = 0; step < problem_.steps; ++step) h = advance(step, row, h, c);
      for (int64_t channel = 0; has(BENCHRNN_DST_ITER) && channel < std::ssize(c); ++channel) {
        at(BENCHRNN_DST_ITER, {0, 0, row, channel}) = h[channel];
        at(BENCHRNN_DST_ITER_C, {0, 0, row, channel}) = c[channel];
      }
    }
  }

  // The results are already in the driver's memory.
  void store() {}

 private:
  static void require(bool holds, const char* reason) {
    if (!holds) throw benchrnn::BackendError(BENCHRNN_UNSUPPORTED, reason);
  }

  [[nodiscard]] bool has(benchrnn_tensor_id id) const { return problem_.tensors[id].rank > 0; }

  float& at(benchrnn_tensor_id id, std::initializer_list<int64_t> index) {
    int64_t offset = 0;
    const int64_t* stride = problem_.tensors[id].strides;
    for (const int64_t place : index) offset += place * *stride++;
    return static_cast<float*>(data_[id])[offset];
  }

  // An absent state is zeros.
  std::vector<float> initial(benchrnn_tensor_id id, int64_t row, int64_t channels) {
    std::vector<float> state(channels);
    for (int64_t channel = 0; has(id) && channel < channels; ++channel) {
      state[channel] = at(id, {0, 0, row, channel});
    }
    return state;
  }

  // Updates c, and returns the next h.
  std::vector<float> advance(int64_t step, int64_t row, const std::vector<float>& h,
                             std::vector<float>& c) {
    std::vector<float> next(c.size());
    for (int64_t channel = 0; channel < std::ssize(c); ++channel) {
      const auto sum = [&](int64_t gate) {
        float total = at(BENCHRNN_BIAS, {0, 0, gate, channel});
        for (int64_t input = 0; input < problem_.input_channels; ++input) {
          total += at(BENCHRNN_SRC_LAYER, {step, row, input}) *
                   at(BENCHRNN_WEIGHTS_LAYER, {0, 0, input, gate, channel});
        }
        for (int64_t input = 0; input < problem_.state_channels; ++input) {
          total += h[input] * at(BENCHRNN_WEIGHTS_ITER, {0, 0, input, gate, channel});
        }
        return total;
      };
      c[channel] = logistic(sum(1)) * c[channel] + logistic(sum(0)) * std::tanh(sum(2));
      next[channel] = logistic(sum(3)) * std::tanh(c[channel]);
      at(BENCHRNN_DST_LAYER, {step, row, channel}) = next[channel];
    }
    return next;
  }

  const benchrnn_problem& problem_;
  std::array<void*, BENCHRNN_TENSOR_COUNT> data_{};
};

}  // namespace

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<PlainLstm>("plain_lstm");
}
