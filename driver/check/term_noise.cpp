#include "driver/check/term_noise.hpp"

#include <numeric>

#include "driver/check/bounds.hpp"

namespace benchrnn {
namespace {

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// A channel that happened to be quiet in the draws is no quieter than the average.
std::vector<double> at_least_mean(std::span<const double> values, double scale) {
  const double mean = sum_of(values) / static_cast<double>(values.size());
  std::vector<double> raised(values.size());
  for (size_t at = 0; at < values.size(); ++at) raised[at] = scale * std::max(values[at], mean);
  return raised;
}

// The sum over steps and rows of a * b, over the product of their sums. It is 1 / count if the two
// are unrelated, which is taken unless they are clearly not: a few draws estimate it poorly.
double overlap(double joint, double sum_a, double sum_b, double count) {
  const double seen = joint == 0 ? 0 : joint / sum_a / sum_b;
  return std::clamp(1 / count, seen, 4 * seen);
}

}  // namespace

TermNoise::TermNoise(const ref::GradientSums& sums, int64_t stacked_layer, size_t term,
                     const ref::View& gradient, const InitialGradient& initial, SummedSteps steps)
    : sums_(sums),
      stacked_layer_(stacked_layer),
      term_index_(term),
      term_(sums.terms()[term]),
      initial_(initial),
      columns_(term_.operand == ref::kOnes ? ref::Columns{gradient.width(), {}}
                                           : sums.columns(stacked_layer, term_.gradient)) {
  const double* multipliers = sums.sketch().multipliers().data();
  Values squared(gradient.width()), start(gradient.width());
  for (int64_t at = 0; at < gradient.width(); ++at) {
    squared[at] = multipliers[at] * multipliers[at];
    start[at] = initial.channel(at);
  }
  const auto sketched = [&](std::span<const double> channels, const double* factors) {
    Values columns(columns_.size());
    columns_.sketch(channels, factors, columns);
    return columns;
  };
  const ref::Moments g = sums.moments(stacked_layer, term_.gradient);
  g_energy_ = sketched(at_least_mean(g.energy, 1), squared.data());
  g_noise_ = sketched(at_least_mean(g.noise, 1 / steps.probed_share), squared.data());
  initial_sum_ = sketched(start, multipliers);
  for (double& value : start) value *= value;
  initial_energy_ = sketched(start, squared.data());
  if (term_.operand == ref::kOnes) {
    bias_row_ = sketched(g.sum, multipliers);
  } else {
    estimate_operand(g, steps);
  }
  const ref::Format& format = format_of(gradient.type);
  summation_ = std::pow(ref::summation_error(steps.count), 2) + std::pow(format.roundoff(), 2) / 3;
  // An error that all the terms share grows with their sum, not with its root.
  shared_ = std::min(1.0, ratio_of(sum_of(g_noise_), sum_of(g_energy_))) / 4;
  floor_ = std::pow(2 * format.underflow, 2) * steps.count * static_cast<double>(gradient.width()) /
           static_cast<double>(columns_.folded);
}

void TermNoise::estimate_operand(const ref::Moments& g, SummedSteps steps) {
  const ref::Moments x = sums_.moments(stacked_layer_, term_.operand);
  const ref::Coupling joint = sums_.coupling(stacked_layer_, term_index_);
  x_energy_ = at_least_mean(x.energy, 1);
  x_noise_ = at_least_mean(x.noise, 1 / steps.probed_share);
  overlaps_ = {overlap(joint.energy, sum_of(x.energy), sum_of(g.energy), steps.count),
               overlap(joint.gradient_noise, sum_of(x.energy), sum_of(g.noise), steps.count),
               overlap(joint.operand_noise, sum_of(x.noise), sum_of(g.energy), steps.count)};
}

TermNoise::Line TermNoise::of_input(int64_t input, int64_t line) const {
  return {
      *this,
      term_.operand == ref::kOnes ? bias_row_ : sums_.product(stacked_layer_, term_index_, input),
      initial_.line(line),
      x_energy_[input] * overlaps_.energy,
      x_energy_[input] * overlaps_.gradient_noise,
      x_noise_[input] * overlaps_.operand_noise};
}

}  // namespace benchrnn
