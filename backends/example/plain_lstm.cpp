// An example backend: one left-to-right LSTM layer, forward and backward, in f32, for any strides.
#include <algorithm>
#include <array>
#include <benchrnn/module.hpp>
#include <cmath>
#include <initializer_list>
#include <utility>
#include <vector>

namespace {

constexpr int64_t kGates = 4;  // input, forget, candidate, output

using Vector = std::vector<float>;
using Gates = std::array<float, kGates>;

// What forward keeps for backward, for each step, row and channel.
struct Cell {
  float i, f, g, o, last_c, tanh_c, h;
};

float logistic(float x) { return 1 / (1 + std::exp(-x)); }

class PlainLstm {
 public:
  static std::string describe(const benchrnn_device& device) {
    require(device.engine == BENCHRNN_CPU, "it runs on the CPU");
    return "a plain LSTM";
  }

  PlainLstm(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : problem_(problem), host_(host) {
    require(problem.cell == BENCHRNN_LSTM && problem.linear == 0, "only an LSTM");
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
    plan.workspace_bytes = workspace_bytes();
    plan.backward_keeps_workspace = 1;
  }

  void load(void* const* data) {
    std::copy_n(data, data_.size(), data_.begin());
    // The driver guards this memory, and fills it with NaN.
    workspace_ =
        static_cast<Cell*>(host_.allocate(host_.context, workspace_bytes(), BENCHRNN_TENSOR_COUNT));
    if (workspace_ == nullptr) throw std::bad_alloc();
  }

  void run(benchrnn_pass pass, double& /*seconds*/) {
    if (pass == BENCHRNN_BACKWARD && problem_.overwrite_gradients != 0) clear_parameter_gradients();
    for (int64_t row = 0; row < problem_.batch; ++row)
      pass == BENCHRNN_FORWARD ? forward(row) : backward(row);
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

  [[nodiscard]] size_t workspace_bytes() const {
    return problem_.steps * problem_.batch * problem_.hidden_channels * sizeof(Cell);
  }

  Cell& saved(int64_t step, int64_t row, int64_t channel) {
    return workspace_[(step * problem_.batch + row) * problem_.hidden_channels + channel];
  }

  // An absent state is zeros.
  Vector read_state(benchrnn_tensor_id id, int64_t row, int64_t channels) {
    Vector state(channels);
    for (int64_t channel = 0; has(id) && channel < channels; ++channel)
      state[channel] = at(id, {0, 0, row, channel});
    return state;
  }

  void write_state(benchrnn_tensor_id id, int64_t row, const Vector& state) {
    for (int64_t channel = 0; has(id) && channel < std::ssize(state); ++channel)
      at(id, {0, 0, row, channel}) = state[channel];
  }

  // The x and h that a step multiplies by its weights.
  std::pair<Vector, Vector> operands(int64_t step, int64_t row) {
    Vector x(problem_.input_channels);
    for (int64_t input = 0; input < std::ssize(x); ++input)
      x[input] = at(BENCHRNN_SRC_LAYER, {step, row, input});
    if (step == 0) return {x, read_state(BENCHRNN_SRC_ITER, row, problem_.state_channels)};
    Vector h(problem_.hidden_channels);
    for (int64_t channel = 0; channel < std::ssize(h); ++channel)
      h[channel] = saved(step - 1, row, channel).h;
    return {x, h};
  }

  void forward(int64_t row) {
    Vector next_h(problem_.hidden_channels);
    Vector c = read_state(BENCHRNN_SRC_ITER_C, row, problem_.hidden_channels);
    for (int64_t step = 0; step < problem_.steps; ++step) {
      const auto [x, h] = operands(step, row);
      for (int64_t channel = 0; channel < problem_.hidden_channels; ++channel) {
        Gates sums{};
        for (int64_t gate = 0; gate < kGates; ++gate) {
          sums[gate] = at(BENCHRNN_BIAS, {0, 0, gate, channel}) +
                       product(x, BENCHRNN_WEIGHTS_LAYER, gate, channel) +
                       product(h, BENCHRNN_WEIGHTS_ITER, gate, channel);
        }
        const float i = logistic(sums[0]), f = logistic(sums[1]);
        const float g = std::tanh(sums[2]), o = logistic(sums[3]);
        const float last_c = c[channel];
        c[channel] = f * last_c + i * g;
        const float tanh_c = std::tanh(c[channel]);
        at(BENCHRNN_DST_LAYER, {step, row, channel}) = next_h[channel] = o * tanh_c;
        saved(step, row, channel) = {i, f, g, o, last_c, tanh_c, next_h[channel]};
      }
    }
    write_state(BENCHRNN_DST_ITER, row, next_h);
    write_state(BENCHRNN_DST_ITER_C, row, c);
  }

  float product(const Vector& operand, benchrnn_tensor_id weights, int64_t gate, int64_t channel) {
    float sum = 0;
    for (int64_t input = 0; input < std::ssize(operand); ++input)
      sum += operand[input] * at(weights, {0, 0, input, gate, channel});
    return sum;
  }

  // dv is the gradient of v.
  void backward(int64_t row) {
    Vector dh = read_state(BENCHRNN_DIFF_DST_ITER, row, problem_.hidden_channels);
    Vector dc = read_state(BENCHRNN_DIFF_DST_ITER_C, row, problem_.hidden_channels);
    std::vector<Gates> dsums(problem_.hidden_channels);
    for (int64_t step = problem_.steps - 1; step >= 0; --step) {
      for (int64_t channel = 0; channel < problem_.hidden_channels; ++channel) {
        const auto [i, f, g, o, last_c, tanh_c, h] = saved(step, row, channel);
        dh[channel] += at(BENCHRNN_DIFF_DST_LAYER, {step, row, channel});
        dc[channel] += dh[channel] * o * (1 - tanh_c * tanh_c);
        dsums[channel] = {dc[channel] * g * i * (1 - i), dc[channel] * last_c * f * (1 - f),
                          dc[channel] * i * (1 - g * g), dh[channel] * tanh_c * o * (1 - o)};
        dc[channel] *= f;
        for (int64_t gate = 0; gate < kGates; ++gate)
          at(BENCHRNN_DIFF_BIAS, {0, 0, gate, channel}) += dsums[channel][gate];
      }
      const auto [x, h] = operands(step, row);
      const Vector dx =
          product_backward(x, BENCHRNN_WEIGHTS_LAYER, BENCHRNN_DIFF_WEIGHTS_LAYER, dsums);
      for (int64_t input = 0; input < std::ssize(dx); ++input)
        at(BENCHRNN_DIFF_SRC_LAYER, {step, row, input}) = dx[input];
      dh = product_backward(h, BENCHRNN_WEIGHTS_ITER, BENCHRNN_DIFF_WEIGHTS_ITER, dsums);
    }
    write_state(BENCHRNN_DIFF_SRC_ITER, row, dh);
    write_state(BENCHRNN_DIFF_SRC_ITER_C, row, dc);
  }

  // Adds to the weights' gradient, and returns the operand's.
  Vector product_backward(const Vector& operand, benchrnn_tensor_id weights,
                          benchrnn_tensor_id dweights, const std::vector<Gates>& dsums) {
    Vector doperand(operand.size());
    for (int64_t input = 0; input < std::ssize(operand); ++input) {
      for (int64_t gate = 0; gate < kGates; ++gate) {
        for (int64_t channel = 0; channel < std::ssize(dsums); ++channel) {
          doperand[input] += dsums[channel][gate] * at(weights, {0, 0, input, gate, channel});
          at(dweights, {0, 0, input, gate, channel}) += operand[input] * dsums[channel][gate];
        }
      }
    }
    return doperand;
  }

  void clear_parameter_gradients() {
    for (int64_t gate = 0; gate < kGates; ++gate) {
      for (int64_t channel = 0; channel < problem_.hidden_channels; ++channel) {
        at(BENCHRNN_DIFF_BIAS, {0, 0, gate, channel}) = 0;
        for (int64_t input = 0; input < problem_.input_channels; ++input)
          at(BENCHRNN_DIFF_WEIGHTS_LAYER, {0, 0, input, gate, channel}) = 0;
        for (int64_t input = 0; input < problem_.state_channels; ++input)
          at(BENCHRNN_DIFF_WEIGHTS_ITER, {0, 0, input, gate, channel}) = 0;
      }
    }
  }

  const benchrnn_problem& problem_;
  const benchrnn_host& host_;
  std::array<void*, BENCHRNN_TENSOR_COUNT> data_{};
  Cell* workspace_ = nullptr;
};

}  // namespace

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<PlainLstm>("plain_lstm");
}
