#include "driver/check/gate.hpp"

#include <numeric>

#include "ref/outer_products.hpp"
#include "ref/simd/elementwise.hpp"

namespace benchrnn {
namespace {

// A column's sum hides one wrong element among the noise of the others, so it is suspected early.
constexpr double kSuspectDeviations = NoiseModel::kGradientDeviations / 2;

// A computed value errs by no less than the typical one does.
std::vector<double> at_least_typical(std::span<const double> energies) {
  std::vector<double> sizes(energies.size());
  std::ranges::transform(energies, sizes.begin(), [](double energy) { return std::sqrt(energy); });
  const double typical = std::pow(typical_size(sizes) / 1.8, 2);
  for (size_t at = 0; at < sizes.size(); ++at) sizes[at] = std::max(energies[at], typical);
  return sizes;
}

double sum_of(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

}  // namespace

Gate::Gate(const NoiseModel& noise, const Sketch& sketch, const InitialGradients& initial,
           int64_t stacked_layer, size_t term_index)
    : noise(noise),
      stacked_layer(stacked_layer),
      term(sketch.terms[term_index]),
      tensor(diff(term.parameter)),
      view(noise.model.tensors[tensor]),
      lines(term_lines(noise.model, term, stacked_layer)),
      sketch_(sketch),
      term_index_(term_index),
      initial_(initial[tensor]),
      by_input_{1} {
  const ref::Problem& problem = noise.model.problem;
  const Sketch::Layer& layer = sketch.layers[stacked_layer];
  const std::vector<double>& gradient = layer.energies[term.gradient];
  const double energy = layer.term_energies[term_index];
  double apart = sum_of(gradient);
  if (term.operand != ref::kOnes) {
    const std::vector<double>& operand = layer.energies[term.operand];
    const bool is_given = term.operand == ref::kInput && stacked_layer < problem.directions();
    by_input_ = is_given ? operand : at_least_typical(operand);
    apart *= sum_of(operand);
  }
  // The products' energy shows how far the operand and the gradient are large at the same steps.
  for (double& size : by_input_) size *= apart > 0 ? energy / apart : 0;

  const double terms = static_cast<double>(problem.steps) * static_cast<double>(problem.batch);
  const Floor floor = noise.floor_of(tensor);
  const double summed = std::pow(summation_error(terms), 2);
  by_channel_ = at_least_typical(gradient);
  channel_noise_ = by_channel_;
  // A nearly closed gate has a small slope, and yet the error of any other.
  const double slope =
      term.parameter == ref::Tensor::weights_projection ? 0 : noise.slope_variance();
  // The forget gate's gradient has the cell state as a factor, and so has a peephole's. Each such
  // factor multiplies that error.
  const int cell_factors =
      (term.gate % problem.gates() == cell_of(problem.cell).memory_gate ? 1 : 0) +
      (term.parameter == ref::Tensor::weights_peephole ? 1 : 0);
  // A running sum is a random walk from 0 to the whole sum.
  const double running = noise.running_sum_variance(tensor);
  for (size_t at = 0; at < channel_noise_.size(); ++at) {
    channel_noise_[at] *= floor.relative + summed + running / 6;
    if (slope > 0) channel_noise_[at] += slope * layer.carried_energies[cell_factors][at];
  }
  const double stored = summed + std::pow(format_of(view.type).roundoff(), 2) / 4;
  of_start_ = stored + running;
  // An error that all the terms share grows with their sum, not with its root.
  of_sum_ = stored + running / 3 + floor.relative / 4;
  absolute_ = floor.absolute * terms;
}

double Gate::variance(int64_t input, int64_t channel, double sum) const {
  return by_input_[input] * channel_noise_[channel] + of_sum_ * sum * sum +
         of_start_ * std::pow(start(input, channel), 2) + absolute_;
}

Mismatch Gate::unused_rows() const {
  Mismatch mismatch;
  if (term.operand != ref::kInput) return mismatch;
  std::vector<double> got(view.width());
  for (int64_t input = lines.count; input < view.dims[2]; ++input) {
    view.read(lines.of(input), 0, got);
    for (int64_t channel = 0; channel < view.width(); ++channel) {
      const double expected = start(input, channel);
      if (got[channel] != expected)
        mismatch.add(
            {view.index_of(lines.of(input), channel), expected, got[channel], 0, HUGE_VAL});
    }
  }
  return mismatch;
}

Mismatch Gate::quick() const {
  using Values = std::vector<double>;
  const size_t count = columns();
  const Values multipliers = term.operand == ref::kOnes ? Values(count, 1) : sketch_.multipliers;
  Values term_energy(count), term_noise(count), starts(count), start_noise(count);
  for (int64_t channel = 0; channel < view.width(); ++channel) {
    const double multiplier = multipliers[channel], start = multiplier * initial_.channel(channel);
    term_energy[channel % count] += multiplier * multiplier * by_channel_[channel];
    term_noise[channel % count] += multiplier * multiplier * channel_noise_[channel];
    starts[channel % count] += start;
    start_noise[channel % count] += of_start_ * start * start;
  }
  const double energy = typical_size(term_energy);
  Comparison comparison(kSuspectDeviations, noise.resolution());
  Values line(view.width()), got(count);
  int64_t input = 0;
  Slice slice{.describe = [&](size_t column) {
    return Offender{view.index_of(lines.of(input), static_cast<int64_t>(column))};
  }};
  slice.resize(count);
  Scores whole;
  for (; input < lines.count; ++input) {
    view.read(lines.of(input), 0, line);
    std::ranges::fill(got, 0);
    ref::fold(line, multipliers.data(), got);
    const auto* sums = reinterpret_cast<const double*>(
        &sketch_.layers[stacked_layer].sums[term_index_][input * ref::lanes_for(columns())]);
    const double start = initial_.line(lines.of(input));
    for (size_t at = 0; at < count; ++at) {
      slice.expected[at] = sums[at];
      slice.error[at] = got[at] - (sums[at] + start * starts[at]);
      slice.variance[at] = by_input_[input] * term_noise[at] + of_sum_ * sums[at] * sums[at] +
                           start * start * start_noise[at] + absolute_;
    }
    slice.signal = std::sqrt(by_input_[input] * energy);
    whole += comparison.test_elements(slice);
  }
  comparison.test_rms(whole, degrees_of_freedom(columns()));
  return comparison.mismatch();
}

}  // namespace benchrnn
