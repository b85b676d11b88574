#include "driver/check/gradient_check.hpp"

#include "driver/check/term_noise.hpp"
#include "ref/pieces.hpp"

namespace benchrnn {
namespace {

using Values = std::vector<double>;

// A column's sum hides one wrong element among the noise of the others, so it is suspected early.
constexpr double kSuspectRatio = 0.4;

// One gate of one layer's gradient.
class TermCheck {
 public:
  TermCheck(const ref::Model& model, const ref::GradientSums& sums, const InitialGradients& initial,
            int64_t stacked_layer, size_t term_index, SummedSteps steps)
      : stacked_layer_(stacked_layer),
        term_(sums.terms()[term_index]),
        tensor_(diff(term_.parameter)),
        view_(model.tensors[tensor_]),
        lines_(term_lines(view_, term_, stacked_layer)),
        noise_(sums, stacked_layer, term_index, view_, initial[tensor_], steps),
        multipliers_(sums.sketch().multipliers().data()) {}

  void run(GradientFindings& result) const {
    Values line(view_.width()), got(columns_.size()), worst(columns_.size()),
        ratios(columns_.size());
    double squares = 0;
    for (int64_t input = 0; input < lines_.count; ++input) {
      view_.read(line_of(input), 0, line);
      columns_.sketch(line, multipliers_, got);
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

  // Leaves each column's squared error over its variance in `ratios`, and returns their sum.
  double compare(int64_t input, const Values& got, Values& ratios, GradientFindings& result) const {
    const TermNoise::Line line = noise_.of_input(input, line_of(input));
    double total = 0, noise = 0, signal = 0;
#pragma omp simd reduction(+ : total, noise, signal)
    for (size_t at = 0; at < got.size(); ++at) {
      const double error = got[at] - line.expected(at);
      const double variance = line.variance(at);
      ratios[at] = error * error / variance;
      total += ratios[at];
      noise += variance;
      signal += line.sums[at] * line.sums[at];
    }
    result.strengths[tensor_] += {noise, signal};
    if (total <= kGradientDeviations * kGradientDeviations) return total;
    total = 0;
    for (size_t at = 0; at < got.size(); ++at) {
      if (!(ratios[at] <= kGradientDeviations * kGradientDeviations)) {
        ratios[at] = report(input, static_cast<int64_t>(at), line.expected(at), got[at],
                            line.variance(at), result.findings);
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

  int64_t stacked_layer_;
  const ref::Term& term_;
  ref::Tensor tensor_;
  const ref::View& view_;
  ref::TermLines lines_;
  TermNoise noise_;
  const ref::Columns& columns_ = noise_.columns();
  const double* multipliers_;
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
      TermCheck(model, sums, initial, at / terms, at % terms, {count, probed_share})
          .run(pieces[first / piece]);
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
