#include "driver/check/row_trial.hpp"

#include "driver/check/bounds.hpp"
#include "driver/check/lone_errors.hpp"
#include "driver/check/row_survey.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

// Once a draw's tie has gone the other way, any later int8 state of the row may be one level off.
double variance_floor(const ref::Model& model, Tensor tensor, std::span<const double> variances) {
  const double level = level_of(model, tensor);
  const bool has_diverged = std::ranges::max(variances) > level * level / 100;
  return has_diverged ? 2.1 * std::pow(level / element_deviations(model), 2) : 0;
}

// Of the noise over the signal, in squares. Beyond it, chaos gives errors long tails.
constexpr double kLinearNoise = 1.0 / (32 * 32);

Loudness loudness_of(const RowNoise& noise) {
  Loudness loudness;
  for (const SliceNoise& slice : noise.slices) loudness.add(slice.strength);
  return loudness;
}

// One row of one tensor.
class Trial {
 public:
  Trial(const ref::Model& model, Tensor tensor, int64_t row, const RowNoise& noise,
        Findings& findings)
      : model_(model),
        tensor_(tensor),
        view_(model.tensors[tensor]),
        row_(row),
        noise_(noise),
        findings_(findings),
        actual_(noise.expected.size()) {}

  void run() {
    double squares = 0;
    for (int64_t slice = 0; slice < slices_of(view_); ++slice) squares += judge_slice(slice);
    const auto count = static_cast<double>(actual_.size());
    note_norm(squares / count, noise_.freedom);
    Mismatch& mismatch = findings_.mismatches[tensor_];
    if (mismatch.count == 0) find_lone_errors(model_, tensor_, row_, noise_, actual_, mismatch);
  }

 private:
  void note_norm(double mean_square, double freedom) {
    findings_.note_norm(tensor_, norm_ratio(mean_square, freedom, element_deviations(model_)));
  }

  // Returns the slice's summed squared errors, in units of its variance.
  double judge_slice(int64_t slice) {
    const int64_t width = view_.width(), line = slice * model_.problem.batch + row_;
    const auto expected = std::span(noise_.expected).subspan(slice * width, width);
    const auto variances = std::span(noise_.variances).subspan(slice * width, width);
    const auto actual = std::span(actual_).subspan(slice * width, width);
    view_.read(line, 0, actual);
    const auto [strength, freedom] = noise_.slices[slice];
    if (!std::isfinite(strength.noise)) {
      findings_.doubt_because(overflow_reason(tensor_));
      return 0;
    }
    if (findings_.has_lost_track && strength.noise > kLinearNoise * strength.signal) {
      findings_.doubt_because(drowned_reason(tensor_));
      return 0;
    }
    const auto count = static_cast<double>(width);
    const double variance =
        std::max(strength.noise / count, variance_floor(model_, tensor_, variances));
    double squares = 0;
    for (int64_t at = 0; at < width; ++at) {
      const double own =
          std::max(variances[at], variance * variance_share(expected[at], strength.signal / count));
      const Offender element{view_.index_of(line, at), expected[at], actual[at],
                             element_deviations(model_) * std::sqrt(own)};
      findings_.note_ratio(element.excess());
      if (element.excess() > 1) findings_.mismatches[tensor_].add(element);
      squares += ratio_of(std::pow(actual[at] - expected[at], 2), variance);
    }
    note_norm(squares / count, freedom);
    return squares;
  }

  const ref::Model& model_;
  Tensor tensor_;
  const ref::View& view_;
  int64_t row_;
  const RowNoise& noise_;
  Findings& findings_;
  std::vector<double> actual_;
};

Findings judge_row(const ref::Model& model, int64_t row, const ref::PerTensor<RowNoise>& noises) {
  Findings findings;
  const std::vector<Tensor> tensors = row_outputs(model.problem);
  for (const Tensor tensor : tensors) {
    const Loudness loudness = loudness_of(noises[tensor]);
    const int64_t width = independent_width(model, tensor);
    const auto count = static_cast<double>(width * slices_of(model.tensors[tensor]));
    if (loudness.is_drowned(count)) findings.drowned_rows = 1;
    if (!is_gradient(tensor) && loudness.has_lost_track(count, width))
      findings.has_lost_track = true;
  }
  for (const Tensor tensor : tensors) {
    if (!is_gradient(tensor) || !findings.has_lost_track)
      Trial(model, tensor, row, noises[tensor], findings).run();
  }
  return findings;
}

bool is_near_chaos(const ref::Problem& problem, const RowNoise& states) {
  return !problem.quantization && std::ranges::any_of(states.slices, [](const SliceNoise& slice) {
    return slice.strength.noise > kLinearNoise / 8 * slice.strength.signal;
  });
}

int most_rounds(const ref::Problem& problem, const Findings& findings, const RowNoise& states) {
  // Near chaos, a few draws may all miss the long tail that a correct kernel has met.
  if (findings.has_failure() && is_near_chaos(problem, states)) return 18;
  const int64_t narrowest = problem.has_attention() ? 1 : narrowest_width(problem);
  return narrowest < (problem.quantization ? 64 : 16) ? 6 : 2;
}

Findings judge_by_rounds(const ref::Model& model, const Planner& planner, int64_t row,
                         bool follows_decisions, ref::Tape& tape) {
  ref::PerTensor<NoiseTally> tallies;
  for (int round = 0;; ++round) {
    run_grid(model, planner.trial(row, round, follows_decisions), tape, nullptr);
    ref::PerTensor<RowNoise> noises;
    for (const Tensor tensor : row_outputs(model.problem)) {
      tallies[tensor].add_round(tape.outputs[tensor], slices_of(model.tensors[tensor]));
      // ReLU's kink moves only gradients.
      const bool wavers =
          planner.may_waver() && (model.problem.quantization || is_gradient(tensor));
      noises[tensor] = tallies[tensor].noise(wavers);
    }
    const Findings findings = judge_row(model, row, noises);
    // More draws would only sharpen the bounds.
    const bool is_plain =
        findings.doubt.empty() && findings.drowned_rows == 0 && !findings.has_lost_track &&
        (!findings.has_failure() || (!planner.may_waver() && findings.is_grossly_wrong()));
    if (is_plain || round + 1 >= most_rounds(model.problem, findings, noises[Tensor::dst_layer]))
      return findings;
  }
}

}  // namespace

Findings try_row(const ref::Model& model, const Planner& planner, int64_t row, ref::Tape& tape) {
  if (!planner.may_waver()) return judge_by_rounds(model, planner, row, true, tape);
  // Below f32 a decision at the kink may be wrong, though not by much. So a near miss, and a row
  // too narrow to decide, are judged with either side of every close call.
  constexpr double kNearMiss = 4;
  if (model.problem.has_relu() && are_kinks_distinct(model.problem)) {
    const Findings findings = judge_by_rounds(model, planner, row, true, tape);
    if (!findings.has_failure() || findings.error_ratio > kNearMiss) return findings;
  }
  return judge_by_rounds(model, planner, row, false, tape);
}

}  // namespace benchrnn
