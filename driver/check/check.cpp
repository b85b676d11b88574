// A quick look at everything, with tight bounds from the noise of a few rows; then a close look at
// whatever exceeded them. Only the close look can fail a case.
#include "driver/check/check.hpp"

#include <algorithm>

#include <optional>
#include <utility>

#include "driver/check/gradient_check.hpp"
#include "driver/check/kinks.hpp"
#include "driver/check/row_survey.hpp"
#include "driver/check/row_trial.hpp"
#include "ref/pieces.hpp"
#include "ref/sweep.hpp"

namespace benchrnn {
namespace {

// Once a case has failed, more work only counts its wrong elements. This much is spent on that.
constexpr double kCountingOperations = 1e8;
constexpr int64_t kRowsPerBatch = 8;
constexpr size_t kColumnsSingledOut = 16;

double probed_share(const ref::Problem& problem, std::span<const ref::Block> blocks) {
  double probed = 0, all = 0;
  for (const ref::Block& block : blocks) {
    for (const ref::Lane& lane : block) {
      if (lane.row < 0) continue;
      if (lane.draw == 0) all += static_cast<double>(problem.length(lane.row));
      if (lane.draw == 1) probed += static_cast<double>(problem.length(lane.row));
    }
  }
  return probed / all;
}

class Checker {
 public:
  Checker(const ref::Model& model, const InitialGradients& initial)
      : model_(model), problem_(model.problem), initial_(initial) {}

  Findings run() {
    look();
    if (settle_kinks(suspect_rows_)) look();
    // A flip may be too faint for its row to be suspect, and yet show in a weight's gradient.
    if (is_gradient_suspect() && settle_kinks(planner_.longest_first())) look();
    try_suspect_rows();
    // A jump may loosen the odd row that lies on one, and the others still test the kernel.
    if (findings_.drowned_rows > (planner_.may_waver() ? (problem_.batch + 1) / 2 : 0)) {
      findings_.doubt_because("rounding noise is over a quarter of some rows' results");
    }
    if (gradients_ && findings_.has_lost_track) {
      findings_.doubt_because("rounding noise grows until some rows' gradients cannot be known");
    } else if (gradients_) {
      findings_.merge(needs_close_look() ? look_closely() : gradients_->findings);
    }
    return findings_;
  }

 private:
  [[nodiscard]] bool is_gradient_suspect() const {
    return gradients_ && (gradients_->findings.has_failure() || !gradients_->suspects.empty());
  }

  // Once rows have failed, gradients that are far off need not be counted at any price.
  [[nodiscard]] bool needs_close_look() const {
    const bool is_settled = findings_.has_failure() && gradients_->findings.is_grossly_wrong() &&
                            problem_.operations() > kCountingOperations;
    return is_gradient_suspect() && !is_settled;
  }

  void look() {
    const std::vector<ref::Block> blocks = planner_.first_look();
    const ref::Sketch sketch(problem_, ref::Sketch::block_for(problem_));
    std::optional<ref::GradientSums> sums;
    if (problem_.is_backward()) sums.emplace(problem_, sketch);
    RowSurvey survey(model_);
    close_calls_.assign(problem_.has_relu() && problem_.is_backward() ? problem_.batch : 0, {});
    sweep(model_, blocks, sums ? &*sums : nullptr,
          [&](const ref::Block& block, const ref::Tape& tape, const ref::CloseCalls& close_calls) {
            survey.record(block, tape);
            for (int lane = 0; lane < ref::kLanes && !close_calls_.empty(); ++lane) {
              if (block[lane].is_exact()) close_calls_[block[lane].row] = close_calls[lane];
            }
          });
    findings_ = {};
    suspect_rows_ = survey.suspects(findings_);
    if (sums) gradients_ = check_gradients(model_, *sums, initial_, probed_share(problem_, blocks));
  }

  // Returns whether the backend took the other side anywhere.
  bool settle_kinks(std::vector<int64_t> rows) {
    std::erase_if(rows, [&](int64_t row) {
      return close_calls_.empty() || close_calls_[row].empty() || decisions_.contains(row);
    });
    std::vector<KinkDecisions> found(rows.size());
    ref::in_pieces(std::ssize(rows), 1, [&](int64_t at, int64_t end) {
      if (at == end) return;
      ref::Tape tape(problem_);
      found[at] = decide_kinks(model_, rows[at], close_calls_[rows[at]], tape);
    });
    for (size_t at = 0; at < rows.size(); ++at) decisions_[rows[at]] = found[at];
    return std::ranges::any_of(found, [](const auto& of_row) {
      return std::ranges::any_of(of_row.likely, &ref::Decision::is_flipped);
    });
  }

  void try_suspect_rows() {
    const double row_operations =
        ref::kLanes * problem_.operations() / static_cast<double>(problem_.batch);
    // The worst rows often settle the matter.
    for (int64_t first = 0, count = 2; first < std::ssize(suspect_rows_);
         first += std::exchange(count, kRowsPerBatch)) {
      if (findings_.has_failure() &&
          static_cast<double>(first) * row_operations > kCountingOperations) {
        for (const ref::Tensor tensor : row_outputs(problem_)) {
          findings_.mismatches[tensor].is_partial = true;
        }
        return;
      }
      std::vector<Findings> found(std::min(count, std::ssize(suspect_rows_) - first));
#pragma omp parallel if (found.size() > 1)
      {
        std::optional<ref::Tape> tape;
#pragma omp for schedule(dynamic)
        for (int64_t at = 0; at < std::ssize(found); ++at) {
          if (!tape) tape.emplace(problem_);
          found[at] = try_row(model_, planner_, suspect_rows_[first + at], *tape);
        }
      }
      for (const Findings& of_row : found) findings_.merge(of_row);
    }
  }

  // Every element where that is cheap; otherwise those of the worst columns, beside the sums.
  [[nodiscard]] ref::Sketch finer_sketch() {
    if (problem_.operations() < kCountingOperations) return {problem_, 1};
    ref::Sketch sketch(problem_, ref::Sketch::block_for(problem_));
    std::vector<SuspectColumn>& suspects = gradients_->suspects;
    std::ranges::stable_sort(suspects, std::greater(), &SuspectColumn::ratio);
    suspects.resize(std::min(suspects.size(), kColumnsSingledOut));
    const auto widths = ref::series_widths(problem_);
    for (const SuspectColumn& suspect : suspects) {
      const int64_t width = widths[suspect.series];
      const int64_t folded = sketch.columns(suspect.stacked_layer, suspect.series, width).folded;
      for (int64_t channel = suspect.column; channel < width; channel += folded) {
        sketch.single_out(suspect.stacked_layer, suspect.series, channel);
      }
    }
    return sketch;
  }

  Findings look_closely() {
    const ref::Sketch sketch = finer_sketch();
    ref::GradientSums sums(problem_, sketch);
    sweep(model_, planner_.thorough(), &sums, [](const auto&...) {});
    return check_gradients(model_, sums, initial_, 1).findings;
  }

  const ref::Model& model_;
  const ref::Problem& problem_;
  const InitialGradients& initial_;
  Decisions decisions_;
  Planner planner_{model_, decisions_};
  Findings findings_;
  std::vector<int64_t> suspect_rows_;
  std::vector<std::vector<ref::Site>> close_calls_;  // by row
  std::optional<GradientFindings> gradients_;
};

}  // namespace

Findings check_outputs(const ref::Model& model, const InitialGradients& initial) {
  return Checker(model, initial).run();
}

}  // namespace benchrnn
