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
  return narrowest < (problem.quantization ? 64 : 16) ? 6 : 2;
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

// The distance between two int8 levels in the tensor; 0 if it holds none.
double level_of(const ref::Model& model, Tensor tensor) {
  const auto& grid = model.problem.quantization;
  if (!grid || tensor == Tensor::dst_iter_c) return 0;
  return format_of(model.tensors[tensor].type).is_integer() ? 1 : 1.0 / grid->scale;
}

// Once a draw's tie has gone the other way, any later int8 state of the row may be one level off.
double variance_floor(const ref::Model& model, Tensor tensor, std::span<const double> variances) {
  const double level = level_of(model, tensor);
  const bool has_diverged = std::ranges::max(variances) > level * level / 100;
  return has_diverged ? 2.1 * std::pow(level / element_deviations(model), 2) : 0;
}

// Ties move a state by more than a level only together with many others. So whatever the draws did,
// a row's only wrong element may be off by one level at most.
void judge_lone_error(const ref::Model& model, Tensor tensor, int64_t row,
                      std::span<const double> expected, Findings& findings) {
  const ref::View& view = model.tensors[tensor];
  const double level = level_of(model, tensor);
  if (level == 0 || view.width() < 16 || findings.mismatches[tensor].count > 0) return;
  std::vector<double> actual(view.width());
  std::vector<Offender> wrong;
  for (int64_t slice = 0; slice < slices_of(view) && wrong.size() < 2; ++slice) {
    const int64_t line = slice * model.problem.batch + row;
    view.read(line, 0, actual);
    for (int64_t at = 0; at < view.width(); ++at) {
      const double right = expected[slice * view.width() + at];
      if (std::abs(actual[at] - right) < level / 2) continue;
      wrong.push_back({view.index_of(line, at), right, actual[at], 1.01 * level});
    }
  }
  if (wrong.size() == 1 && wrong[0].excess() > 1) findings.mismatches[tensor].add(wrong[0]);
}

// A ReLU that has gone the other way moves a whole slice, unless the draws show it moving single
// channels. So below f32, where that loosens the row, an element must also be like its neighbours.
void judge_outlier(const ref::Model& model, Tensor tensor, int64_t line,
                   std::span<const double> expected, std::span<const double> actual,
                   std::span<const double> variances, Findings& findings) {
  if (!model.problem.has_relu() || !model.is_low_precision() || expected.size() < 16) return;
  size_t worst = 0;
  double squares = 0, signal = 0, variance = 0;
  for (size_t at = 0; at < expected.size(); ++at) {
    if (std::abs(actual[at] - expected[at]) > std::abs(actual[worst] - expected[worst])) worst = at;
    squares += std::pow(actual[at] - expected[at], 2);
    signal += expected[at] * expected[at];
    variance += variances[at];
  }
  const auto width = static_cast<double>(expected.size());
  const double others =
      std::sqrt(std::max(squares - std::pow(actual[worst] - expected[worst], 2), 0.0) / width);
  const double size = std::sqrt(signal / width) + std::abs(expected[worst]);
  const Offender element{model.tensors[tensor].index_of(line, static_cast<int64_t>(worst)),
                         expected[worst], actual[worst],
                         std::max(24 * others, 32 * model.storage().roundoff() * size)};
  const bool moves_alone = variances[worst] > variance / 4;
  if (!moves_alone && element.excess() > 1) findings.mismatches[tensor].add(element);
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
    findings.overflows_forward = findings.overflows_forward || !is_gradient(tensor);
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
  if (is_gradient(tensor) && findings.mismatches[tensor].count == 0) {
    judge_outlier(model, tensor, line, expected, actual, variances, findings);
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
  judge_lone_error(model, tensor, row, expected, findings);
  const auto count = static_cast<double>(expected.size());
  findings.note_norm(tensor, norm_ratio(squares, count, element_deviations(model)));
  // All of a slice may come from one hidden channel.
  const double share = std::min(
      1.0, static_cast<double>(model.problem.hidden_channels) / static_cast<double>(width));
  if (is_drowned(std::accumulate(variances.begin(), variances.end(), 0.0),
                 std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0),
                 count * share)) {
    findings.drowned_rows = 1;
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
