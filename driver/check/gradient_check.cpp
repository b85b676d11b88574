#include "driver/check/gradient_check.hpp"

#include <numeric>

#include "driver/check/bounds.hpp"
#include "ref/pieces.hpp"
#include "ref/simd/elementwise.hpp"

namespace benchrnn {
namespace {

using Values = std::vector<double>;

// A column's sum hides one wrong element among the noise of the others, so it is suspected early.
constexpr double kSuspectRatio = 0.4;

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// A channel that happened to be quiet in the draws is no quieter than the average.
Values at_least_mean(std::span<const double> values, double scale) {
  const double mean = sum_of(values) / static_cast<double>(values.size());
  Values raised(values.size());
  for (size_t at = 0; at < values.size(); ++at) raised[at] = scale * std::max(values[at], mean);
  return raised;
}

// The sum over steps and rows of a * b, over the product of their sums. It is 1 / count if the two
// are unrelated, which is taken unless they are clearly not: a few draws estimate it poorly.
double overlap(double joint, double sum_a, double sum_b, double count) {
  const double seen = joint == 0 ? 0 : joint / sum_a / sum_b;
  return std::clamp(1 / count, seen, 4 * seen);
}

// One gate of one layer's gradient: the sum over `count` steps and rows of x[input] * g[channel].
// Its error is x * (g's noise) + (x's noise) * g, and that of the summation.
class TermCheck {
 public:
  TermCheck(const ref::Model& model, const ref::GradientSums& sums, const InitialGradients& initial,
            int64_t stacked_layer, size_t term_index)
      : sums_(sums),
        stacked_layer_(stacked_layer),
        term_index_(term_index),
        term_(sums.terms()[term_index]),
        tensor_(diff(term_.parameter)),
        view_(model.tensors[tensor_]),
        initial_(initial[tensor_]),
        lines_(term_lines(view_, term_, stacked_layer)),
        columns_(term_.operand == ref::kOnes ? ref::Columns{view_.width(), {}}
                                             : sums.columns(stacked_layer, term_.gradient)),
        multipliers_(sums.sketch().multipliers().data()) {}

  void run(double count, double probed_share, GradientFindings& result) {
    estimate(count, probed_share);
    Values line(view_.width()), got(columns_.size()), worst(columns_.size()),
        ratios(columns_.size());
    double squares = 0;
    for (int64_t input = 0; input < lines_.count; ++input) {
      view_.read(line_of(input), 0, line);
      sketch(line, multipliers_, got);
      squares += compare(input, got, ratios, result);
      for (size_t at = 0; at < worst.size(); ++at) worst[at] = std::max(worst[at], ratios[at]);
    }
    // With few steps and rows, the errors of a line or of a column go together.
    const auto independent = static_cast<double>(
        lines_.count == 1 ? columns_.folded : std::min(lines_.count, columns_.folded));
    const double mean_square = squares / static_cast<double>(lines_.count * columns_.size());
    result.findings.note_norm(tensor_, norm_ratio(mean_square, independent, kGradientDeviations));
    for (int64_t column = 0; column < columns_.size(); ++column) {
      const double ratio = std::sqrt(worst[column]) / kGradientDeviations;
      result.findings.note_ratio(ratio);
      if (!is_single(column) && ratio > kSuspectRatio) {
        result.suspects.push_back({ratio, stacked_layer_, term_.gradient, column});
      }
    }
  }

 private:
  [[nodiscard]] int64_t line_of(int64_t input) const {
    return lines_.first + input * lines_.stride;
  }

  [[nodiscard]] bool is_single(int64_t column) const {
    return column >= columns_.folded || column + columns_.folded >= view_.width();
  }

  void sketch(std::span<const double> channels, const double* multipliers,
              std::span<double> into) const {
    std::ranges::fill(into, 0);
    ref::fold(channels, multipliers, into.first(columns_.folded));
    for (size_t at = 0; at < columns_.singles.size(); ++at) {
      into[columns_.folded + at] =
          multipliers[columns_.singles[at]] * channels[columns_.singles[at]];
    }
  }

  void estimate(double count, double probed_share) {
    Values squared(view_.width()), initial(view_.width());
    for (int64_t at = 0; at < view_.width(); ++at) {
      squared[at] = multipliers_[at] * multipliers_[at];
      initial[at] = initial_.channel(at);
    }
    const auto sketched = [&](std::span<const double> channels, const double* multipliers) {
      Values columns(columns_.size());
      sketch(channels, multipliers, columns);
      return columns;
    };
    const ref::Moments g = sums_.moments(stacked_layer_, term_.gradient);
    g_energy_ = sketched(at_least_mean(g.energy, 1), squared.data());
    g_noise_ = sketched(at_least_mean(g.noise, 1 / probed_share), squared.data());
    initial_sum_ = sketched(initial, multipliers_);
    for (double& value : initial) value *= value;
    initial_energy_ = sketched(initial, squared.data());
    if (term_.operand == ref::kOnes) {
      x_energy_ = {1};
      x_noise_ = {0};
      bias_row_ = sketched(g.sum, multipliers_);
    } else {
      const ref::Moments x = sums_.moments(stacked_layer_, term_.operand);
      const ref::Coupling joint = sums_.coupling(stacked_layer_, term_index_);
      x_energy_ = at_least_mean(x.energy, 1);
      x_noise_ = at_least_mean(x.noise, 1 / probed_share);
      overlaps_ = {overlap(joint.energy, sum_of(x.energy), sum_of(g.energy), count),
                   overlap(joint.gradient_noise, sum_of(x.energy), sum_of(g.noise), count),
                   overlap(joint.operand_noise, sum_of(x.noise), sum_of(g.energy), count)};
    }
    const ref::Format& format = format_of(view_.type);
    summation_ = std::pow(ref::summation_error(count), 2) + std::pow(format.roundoff(), 2) / 3;
    // An error that all the terms share grows with their sum, not with its root.
    shared_ = std::min(1.0, ratio_of(sum_of(g_noise_), sum_of(g_energy_))) / 4;
    floor_ = std::pow(2 * format.underflow, 2) * count * static_cast<double>(view_.width()) /
             static_cast<double>(columns_.folded);
  }

  // Leaves each column's squared error over its variance in `ratios`, and returns their sum.
  double compare(int64_t input, const Values& got, Values& ratios, GradientFindings& result) const {
    const std::span<const double> sums =
        term_.operand == ref::kOnes ? bias_row_ : sums_.product(stacked_layer_, term_index_, input);
    const double start = initial_.line(line_of(input));
    const double x_energy = x_energy_[input] * overlaps_.energy;
    const double x_under_noise = x_energy_[input] * overlaps_.gradient_noise;
    const double x_noise = x_noise_[input] * overlaps_.operand_noise;
    const auto variance_at = [&](size_t at) {
      const double size = x_energy * g_energy_[at] + start * start * initial_energy_[at];
      return x_under_noise * g_noise_[at] + x_noise * g_energy_[at] + summation_ * size +
             (summation_ + shared_) * sums[at] * sums[at] + floor_;
    };
    double total = 0, noise = 0, signal = 0;
#pragma omp simd reduction(+ : total, noise, signal)
    for (size_t at = 0; at < got.size(); ++at) {
      const double error = got[at] - (sums[at] + start * initial_sum_[at]);
      const double variance = variance_at(at);
      ratios[at] = error * error / variance;
      total += ratios[at];
      noise += variance;
      signal += sums[at] * sums[at];
    }
    result.strengths[tensor_] += {noise, signal};
    if (total <= kGradientDeviations * kGradientDeviations) return total;
    total = 0;
    for (size_t at = 0; at < got.size(); ++at) {
      if (!(ratios[at] <= kGradientDeviations * kGradientDeviations)) {
        ratios[at] = report(input, static_cast<int64_t>(at), sums[at] + start * initial_sum_[at],
                            got[at], variance_at(at), result.findings);
      }
      total += ratios[at];
    }
    return total;
  }

  // Returns the ratio that the column counts with.
  double report(int64_t input, int64_t column, double expected, double got, double variance,
                Findings& findings) const {
    const int64_t channel =
        column < columns_.folded ? column : columns_.singles[column - columns_.folded];
    const double multiplier = multipliers_[channel];
    const Offender element{view_.index_of(line_of(input), channel), expected / multiplier,
                           got / multiplier,
                           kGradientDeviations * std::sqrt(variance) / std::abs(multiplier)};
    if (!std::isfinite(variance) ||
        !(std::abs(element.expected) <= format_of(view_.type).highest)) {
      findings.doubt_because(overflow_reason(tensor_));
      return 0;
    }
    Mismatch& mismatch = findings.mismatches[tensor_];
    if (is_single(column)) {
      mismatch.add(element);
    } else {
      mismatch.is_partial = true;
      findings.note_norm(tensor_, element.excess());
    }
    return std::pow(element.excess() * kGradientDeviations, 2);
  }

  const ref::GradientSums& sums_;
  int64_t stacked_layer_;
  size_t term_index_;
  const ref::Term& term_;
  ref::Tensor tensor_;
  const ref::View& view_;
  const InitialGradient& initial_;
  ref::TermLines lines_;
  ref::Columns columns_;
  const double* multipliers_;

  Values x_energy_, x_noise_;  // by input
  ref::Coupling overlaps_{1, 1, 1};
  Values g_energy_, g_noise_, initial_sum_, initial_energy_, bias_row_;  // by column
  double summation_ = 0, shared_ = 0, floor_ = 0;
};

}  // namespace

GradientFindings check_gradients(const ref::Model& model, const ref::GradientSums& sums,
                                 const InitialGradients& initial, double probed_share) {
  const ref::Problem& problem = model.problem;
  double count = 0;
  for (int64_t row = 0; row < problem.batch; ++row)
    count += static_cast<double>(problem.length(row));
  const auto terms = std::ssize(sums.terms());
  const int64_t all = problem.stacked_layers() * terms;
  const int64_t piece = (1 << 16) / (problem.input_channels * problem.hidden_channels) + 1;
  std::vector<GradientFindings> pieces((all - 1) / piece + 1);
  ref::in_pieces(all, piece, [&](int64_t first, int64_t last) {
    for (int64_t at = first; at < last; ++at) {
      TermCheck(model, sums, initial, at / terms, at % terms)
          .run(count, probed_share, pieces[first / piece]);
    }
  });
  GradientFindings& result = pieces[0];
  for (const GradientFindings& other : std::span(pieces).subspan(1)) {
    result.findings.merge(other.findings);
    result.suspects.insert(result.suspects.end(), other.suspects.begin(), other.suspects.end());
    for (const ref::Tensor tensor : ref::kTensors)
      result.strengths[tensor] += other.strengths[tensor];
  }
  for (const ref::Tensor tensor : ref::kTensors) {
    const ref::View& view = model.tensors[tensor];
    if (view && result.strengths[tensor].is_drowned(static_cast<double>(view.elements()))) {
      result.findings.doubt_because(drowned_reason(tensor));
    }
  }
  return std::move(result);
}

}  // namespace benchrnn
