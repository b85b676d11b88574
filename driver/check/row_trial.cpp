#include "driver/check/row_trial.hpp"

#include <numeric>

#include "driver/check/bounds.hpp"
#include "driver/check/row_survey.hpp"
#include "ref/grid.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

constexpr int kDrawsPerRound = ref::kLanes - 1;

// Of one row of one tensor, by slice and then channel.
struct Estimate {
  std::vector<double> expected, variance;
};

int rounds_for(const ref::Problem& problem) {
  const int64_t narrowest =
      std::min({problem.input_channels, problem.state_channels, problem.hidden_channels,
                problem.output_channels, problem.has_attention() ? 1 : INT64_MAX});
  return narrowest < 16 || problem.quantization ? 6 : 2;
}

void add_round(const ref::Series& output, int64_t slices, int rounds, Estimate& estimate) {
  const ref::Channels values(output.data, slices * output.width);
  estimate.expected.resize(values.size());
  estimate.variance.resize(values.size());
  for (size_t at = 0; at < values.size(); ++at) {
    const ref::Lanes distance = values[at] - values[at][0];
    estimate.expected[at] = values[at][0];
    estimate.variance[at] += ref::total(distance * distance) / (rounds * kDrawsPerRound);
  }
}

// Once a draw's tie has gone the other way, any later int8 state of the row may be one level off.
double variance_floor(const ref::Model& model, Tensor tensor, std::span<const double> variances) {
  const auto& grid = model.problem.quantization;
  if (!grid || tensor == Tensor::dst_iter_c) return 0;
  const double level = format_of(model.tensors[tensor].type).is_integer() ? 1 : 1.0 / grid->scale;
  const bool has_diverged = std::ranges::max(variances) > level * level / 100;
  return has_diverged ? 2.1 * std::pow(level / element_deviations(model), 2) : 0;
}

// Returns the slice's summed squared errors, in units of its variance.
double judge_slice(const ref::Model& model, Tensor tensor, int64_t line,
                   std::span<const double> expected, std::span<const double> variances,
                   Findings& findings) {
  const ref::View& view = model.tensors[tensor];
  const auto width = static_cast<double>(view.width());
  const double mean_square =
      std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0) / width;
  const double variance = std::max(std::accumulate(variances.begin(), variances.end(), 0.0) / width,
                                   variance_floor(model, tensor, variances));
  const auto fits = [&](double value) {
    return std::abs(value) <= format_of(view.type).highest + 1;
  };
  if (!std::isfinite(variance) || !std::ranges::all_of(expected, fits)) {
    findings.doubt_because(overflow_reason(tensor));
    return 0;
  }
  std::vector<double> actual(view.width());
  view.read(line, 0, actual);
  double squares = 0;
  for (int64_t at = 0; at < view.width(); ++at) {
    const double own =
        std::max(variances[at], variance * variance_share(expected[at], mean_square));
    const Offender element{view.index_of(line, at), expected[at], actual[at],
                           element_deviations(model) * std::sqrt(own)};
    findings.note_ratio(element.excess());
    if (element.excess() > 1) findings.mismatches[tensor].add(element);
    squares += ratio_of(std::pow(actual[at] - expected[at], 2), variance);
  }
  findings.note_norm(tensor, norm_ratio(squares, width, element_deviations(model)));
  return squares;
}

void judge(const ref::Model& model, Tensor tensor, int64_t row, const Estimate& estimate,
           Findings& findings) {
  const int64_t width = model.tensors[tensor].width();
  const std::span expected(estimate.expected), variances(estimate.variance);
  double squares = 0;
  for (int64_t slice = 0; slice * width < std::ssize(expected); ++slice) {
    squares += judge_slice(model, tensor, slice * model.problem.batch + row,
                           expected.subspan(slice * width, width),
                           variances.subspan(slice * width, width), findings);
  }
  const auto count = static_cast<double>(expected.size());
  findings.note_norm(tensor, norm_ratio(squares, count, element_deviations(model)));
  if (is_drowned(std::accumulate(variances.begin(), variances.end(), 0.0),
                 std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0),
                 count)) {
    findings.doubt_because(drowned_reason(tensor));
  }
}

}  // namespace

Findings try_row(const ref::Model& model, const Planner& planner, int64_t row, ref::Tape& tape) {
  const std::vector<Tensor> tensors = row_outputs(model.problem);
  const int rounds = rounds_for(model.problem);
  ref::PerTensor<Estimate> estimates;
  for (int round = 0; round < rounds; ++round) {
    run_grid(model, planner.trial(row, round), tape, nullptr);
    for (const Tensor tensor : tensors) {
      add_round(tape.outputs[tensor], slices_of(model.tensors[tensor]), rounds, estimates[tensor]);
    }
  }
  Findings findings;
  for (const Tensor tensor : tensors) judge(model, tensor, row, estimates[tensor], findings);
  return findings;
}

}  // namespace benchrnn
