#include "problem_bugs.hpp"

#include <cstdint>
#include <vector>

namespace test_backend::problem_bugs {
namespace {

template <class Alter>
void solve_instead(Site& site, const Alter& alter) {
  site.adopt(site.rerun([&](benchrnn_problem& problem, const Snapshot&) { alter(problem); }));
}

void use_weight_scales(Site& site, const std::vector<float>& scales) {
  solve_instead(
      site, [&](benchrnn_problem& problem) { problem.quantization.weight_scales = scales.data(); });
}

// Takes from the bias what an error of `error` in every input and state adds to the gates' sums.
void cancel_in_bias(const benchrnn_quantization& quantization, const Snapshot& tensors,
                    float error) {
  const TensorView& bias = tensors[BENCHRNN_BIAS];
  for (const int id : {BENCHRNN_WEIGHTS_LAYER, BENCHRNN_WEIGHTS_ITER}) {
    Region::whole(tensors[id]).for_each([&](const Index& index) {
      const auto [layer, direction, input, gate, channel] = index;
      const int64_t scale = ((gate * bias.channels()) + channel) % quantization.weight_scale_count;
      const float weight = tensors[id].get(index) / quantization.weight_scales[scale];
      const Index column{layer, direction, gate, channel};
      bias.set(column, bias.get(column) - (error * weight));
    });
  }
}

void add_if_f32(const TensorView& tensor, float offset) {
  if (tensor.type() != BENCHRNN_F32) return;
  Region::whole(tensor).for_each(
      [&](const Index& index) { tensor.set(index, tensor.get(index) + offset); });
}

}  // namespace

Plant shift_slope(float offset) {
  return [=](Site& site) {
    solve_instead(site, [&](benchrnn_problem& problem) { problem.relu_slope += offset; });
  };
}

Plant lower_math(benchrnn_math math) {
  return [=](Site& site) {
    solve_instead(site, [&](benchrnn_problem& problem) { problem.math = math; });
  };
}

Plant scale_linear_gate(float factor) {
  return [=](Site& site) {
    solve_instead(site, [&](benchrnn_problem& problem) {
      problem.linear_gate_scales[site.draw.below(std::ssize(problem.linear_gate_scales))] *= factor;
    });
  };
}

void wrong_activation(Site& site) {
  solve_instead(site, [](benchrnn_problem& problem) {
    problem.activation = problem.activation == BENCHRNN_TANH ? BENCHRNN_LOGISTIC : BENCHRNN_TANH;
  });
}

void wrong_direction(Site& site) {
  solve_instead(site, [](benchrnn_problem& problem) {
    problem.direction = problem.direction == BENCHRNN_LEFT_TO_RIGHT ? BENCHRNN_RIGHT_TO_LEFT
                                                                    : BENCHRNN_LEFT_TO_RIGHT;
  });
}

void ignore_lengths(Site& site) {
  solve_instead(site, [](benchrnn_problem& problem) { problem.lengths = nullptr; });
}

void shorten_row(Site& site) {
  std::vector<int32_t> lengths(site.problem.lengths, site.problem.lengths + site.problem.batch);
  int32_t& length = lengths[site.position(site.problem.batch)];
  if (length > 1) --length;
  solve_instead(site, [&](benchrnn_problem& problem) { problem.lengths = lengths.data(); });
}

void neighbouring_scale(Site& site) {
  const float* first = site.problem.quantization.weight_scales;
  std::vector<float> scales(first, first + site.problem.quantization.weight_scale_count);
  const int64_t channel = 1 + site.position(std::ssize(scales) - 1);
  scales[channel] = scales[channel - 1];
  use_weight_scales(site, scales);
}

void first_scale_everywhere(Site& site) {
  const benchrnn_quantization& quantization = site.problem.quantization;
  use_weight_scales(site,
                    std::vector(quantization.weight_scale_count, *quantization.weight_scales));
}

void wrong_data_shift(Site& site) {
  solve_instead(site, [](benchrnn_problem& problem) { problem.quantization.data_shift += 1; });
}

// Rounding with a shift that is 1/2 lower is rounding down. It also makes each code stand for half
// a quantum more, which is taken out of the products and of the f32 outputs.
void truncate_states(Site& site) {
  const float half_quantum = 0.5F / site.problem.quantization.data_scale;
  const Snapshot outputs = site.rerun([&](benchrnn_problem& problem, const Snapshot& copies) {
    problem.quantization.data_shift -= 0.5F;
    cancel_in_bias(problem.quantization, copies, half_quantum);
  });
  const float terms = site.problem.direction == BENCHRNN_SUM ? 2 : 1;
  add_if_f32(outputs[BENCHRNN_DST_LAYER], -terms * half_quantum);
  add_if_f32(outputs[BENCHRNN_DST_ITER], -half_quantum);
  site.adopt(outputs);
}

}  // namespace test_backend::problem_bugs
