#include "driver/data/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ref/cells/cell.hpp"
#include "ref/random.hpp"

namespace benchrnn {
namespace {

using ref::CellKind;
using ref::Tensor;

// Of a product of two factors from 1 to 7: see weights.cpp.
constexpr double kInt8WeightRms = 15;

std::vector<int32_t> draw_lengths(const Case& c) {
  const ref::Problem& problem = c.problem;
  std::vector<int32_t> lengths(problem.batch);
  for (int64_t row = 0; row < problem.batch; ++row) {
    lengths[row] =
        static_cast<int32_t>(1 + ref::key_of(c.seed, Stream::lengths, row) % problem.steps);
  }
  lengths[ref::key_of(c.seed, Stream::lengths) % problem.batch] =
      static_cast<int32_t>(problem.steps);
  return lengths;
}

std::vector<float> draw_scales(const Case& c, Tensor weights, int64_t inputs, int64_t count) {
  const double typical = kInt8WeightRms * std::sqrt(static_cast<double>(inputs)) /
                         (weights == Tensor::weights_projection ? 1.5 : 1.25);
  std::vector<float> scales(count);
  for (int64_t at = 0; at < count; ++at) {
    const double share = ref::uniform(ref::key_of(c.seed, Stream::scales, weights, at));
    scales[at] = static_cast<float>(typical * (0.75 + 0.75 * share));
  }
  return scales;
}

// States of over 0.6 or so saturate: at one end in u8, and at both in s8, which has no shift.
ref::Quantization draw_levels(const Case& c) {
  const bool is_signed = format_of(c.config->src_layer).lowest < 0;
  // What a --data folder means unless it gives its own.
  if (!c.data_directory.empty()) return {63, is_signed ? 0.0F : 64.0F};
  const uint64_t key = ref::key_of(c.seed, Stream::scales, c.problem.hidden_channels);
  const double scale = (is_signed ? 160 : 72) + 48 * ref::uniform(key);
  const double shift = std::round(key % 2 == 0 ? 0.6 * scale : 255 - 0.6 * scale);
  // A sum of two directions adds their levels, so each gets half of the range.
  const double share = c.problem.direction == ref::Direction::sum ? 0.5 : 1;
  return {static_cast<float>(share * scale),
          is_signed ? 0 : static_cast<float>(std::floor(share * shift))};
}

ref::Quantization draw_quantization(const Case& c) {
  const ref::Problem& problem = c.problem;
  ref::Quantization grid = draw_levels(c);
  grid.weight_scales = draw_scales(
      c, Tensor::weights_layer, std::max(problem.widest_input(), problem.state_channels),
      c.per_channel_scales ? problem.gates() * problem.hidden_channels : 1);
  if (problem.projection) {
    grid.projection_scales =
        draw_scales(c, Tensor::weights_projection, problem.hidden_channels,
                    c.per_channel_projection_scales ? problem.output_channels : 1);
  }
  return grid;
}

// A gate that stays over 1 would make its state grow without end.
bool has_unbounded_gate(const ref::Problem& problem) {
  const auto is_bounded = [&](int64_t direction) {
    return problem.function(direction, ref::kOfGate).is_bounded();
  };
  return problem.cell != CellKind::rnn && !(is_bounded(0) && is_bounded(problem.directions() - 1));
}

struct Gains {
  double first_layer, upper_layers;
  WeightSize recurrent;
};

Gains gains_of(const Case& c) {
  const ref::Problem& problem = c.problem;
  if (!problem.has_relu() && !problem.is_bounded()) {
    // Nothing else keeps the state from growing.
    double steepest = 1;
    for (const auto& [kind, alpha, beta] : problem.functions)
      steepest = std::max<double>({steepest, std::abs(alpha), std::abs(alpha * beta)});
    if (has_unbounded_gate(problem)) steepest *= 3;
    return {1 / steepest, 0.8 / steepest, {0.5 / steepest, 0.9 / steepest}};
  }
  const double stack_gain = problem.projection ? 1.5 : cell_of(problem.cell).stack_gain;
  if (problem.cell != CellKind::rnn) return {1, stack_gain, {1, 0}};
  if (problem.has_relu()) {
    const double steepest = std::max(1.0F, std::abs(problem.relu_slope));
    const WeightSize recurrent{0.5 / steepest, 0.9 / steepest};
    return avoids_kink(c) ? Gains{0.5, 0.35 / steepest, recurrent}
                          : Gains{1, 0.8 / steepest, recurrent};
  }
  const bool is_logistic =
      problem.functions.empty() && problem.activation == ref::Activation::logistic;
  return is_logistic ? Gains{1, 3, {2, 4}} : Gains{1, stack_gain, {0.5, 1.5}};
}

}  // namespace

ref::Problem complete_problem(const Case& c) {
  ref::Problem problem = c.problem;
  if (c.is_ragged) problem.lengths = draw_lengths(c);
  if (c.config->is_int8()) problem.quantization = draw_quantization(c);
  return problem;
}

bool avoids_kink(const Case& c) {
  const ref::Problem& problem = c.problem;
  return problem.has_relu() && problem.is_backward() && !problem.omitted.bias &&
         operand_format(c.config->src_layer, problem.math).significand_bits < 24;
}

WeightSize weight_size(const Case& c, Tensor weights, int64_t layer) {
  if (weights == Tensor::weights_projection) return {1.5, 0};
  const Gains gains = gains_of(c);
  if (weights == Tensor::weights_iter) return gains.recurrent;
  if (layer == 0) return {gains.first_layer, 0};
  const bool reads_sum = c.problem.is_joined() && c.problem.direction == ref::Direction::sum;
  return {gains.upper_layers / (reads_sum ? std::numbers::sqrt2 : 1), 0};
}

float deviation_of(const ref::Problem& problem, Tensor tensor) {
  if (ref::is_gradient(tensor)) return 1;
  if (ref::role_of(tensor) == ref::Role::parameter && has_unbounded_gate(problem)) return 0.125;
  return tensor == Tensor::src_layer && !problem.quantization ? 1 : 0.5;
}

}  // namespace benchrnn
