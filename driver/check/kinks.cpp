#include "driver/check/kinks.hpp"

#include "driver/check/bounds.hpp"
#include "driver/check/row_survey.hpp"
#include "ref/grid.hpp"

namespace benchrnn {
namespace {

using ref::kLanes;

// Each slice counts by its own scale.
ref::Lanes distances(const ref::Model& model, const ref::Block& block, const ref::Tape& tape) {
  ref::Lanes distance{};
  for (const ref::Tensor tensor : row_outputs(model.problem)) {
    const ref::Series& output = tape.outputs[tensor];
    const ref::LaneArray actual(output.width);
    for (int64_t slice = 0; is_gradient(tensor) && slice < slices_of(model.tensors[tensor]);
         ++slice) {
      const SliceErrors errors =
          measure_slice(model, block, tensor, slice, output[slice], actual.first(output.width));
      distance += errors.squares / (errors.signal + errors.squares + 1e-300);
    }
  }
  return distance;
}

// By how much turning a call must lengthen the distance, for its side not to be the noise's doing.
double sure_factor_of(const ref::Model& model) { return model.is_low_precision() ? 4 : 1; }

double likely_factor_of(const ref::Model& model, int64_t row) {
  const ref::Problem& problem = model.problem;
  if (!model.is_low_precision() || !are_kinks_distinct(problem)) return sure_factor_of(model);
  return 1 + 32.0 / static_cast<double>(problem.length(row) *
                                        std::min(problem.input_channels, problem.hidden_channels));
}

// Turns one call at a time to its other side, for as long as that shortens the distance.
class Search {
 public:
  Search(const ref::Model& model, int64_t row, std::span<const ref::Site> sites, ref::Tape& tape)
      : model_(model), row_(row), tape_(tape) {
    for (const ref::Site& site : sites) calls_.push_back({{site, false}});
  }

  KinkDecisions run() {
    for (int pass = 0; pass <= kMostPasses; ++pass) {
      for (size_t first = 0; first < calls_.size(); first += kAtOnce) weigh(first);
      // The likeliest go first, or one with a similar effect could stand in for them.
      std::ranges::stable_sort(calls_, {}, &Call::factor);
      if (pass == kMostPasses || !turn_likely_ones()) break;
    }
    KinkDecisions decided;
    for (const Call& call : calls_) {
      if (call.factor > likely_factor_) decided.likely.push_back(call.decision);
      if (call.factor > sure_factor_of(model_)) decided.sure.push_back(call.decision);
    }
    return decided;
  }

 private:
  static constexpr int kMostPasses = 4;
  static constexpr size_t kAtOnce = kLanes - 1;

  struct Call {
    ref::Decision decision;
    double factor = 1;  // by which turning it would multiply the distance
  };

  // Many flips could fit a few channels' noise, so there each must be clear by itself.
  [[nodiscard]] bool is_worth_turning(const Call& call) const {
    return call.factor * (are_kinks_distinct(model_.problem) ? 1 : likely_factor_) < 1;
  }

  bool turn_likely_ones() {
    bool has_turned = false;
    for (size_t first = 0; first < calls_.size() && is_worth_turning(calls_[first]);
         first += kAtOnce) {
      if (has_turned) weigh(first);
      const auto some = std::span(calls_).subspan(first, std::min(kAtOnce, calls_.size() - first));
      for (size_t turn = 0; turn < some.size(); ++turn, weigh(first)) {
        Call& best = *std::ranges::min_element(some, {}, &Call::factor);
        if (!is_worth_turning(best)) break;
        best.decision.is_flipped = !best.decision.is_flipped;
        has_turned = true;
      }
    }
    return has_turned;
  }

  // Finds the factors of the calls from `first` on. The last lane turns none.
  void weigh(size_t first) {
    const size_t count = std::min(kAtOnce, calls_.size() - first);
    std::array<std::vector<ref::Decision>, kLanes> flips;
    ref::Block block;
    for (size_t lane = 0; lane <= count; ++lane) {
      for (size_t at = 0; at < calls_.size(); ++at) {
        const auto [site, is_flipped] = calls_[at].decision;
        if (is_flipped != (lane < count && at == first + lane)) flips[lane].push_back({site, true});
      }
      block[lane] = {.row = row_, .decisions = flips[lane]};
    }
    run_grid(model_, block, tape_, nullptr);
    const ref::Lanes distance = distances(model_, block, tape_);
    for (size_t lane = 0; lane < count; ++lane)
      calls_[first + lane].factor = ratio_of(distance[lane], distance[count]);
  }

  const ref::Model& model_;
  int64_t row_;
  ref::Tape& tape_;
  double likely_factor_ = likely_factor_of(model_, row_);
  std::vector<Call> calls_;
};

}  // namespace

KinkDecisions decide_kinks(const ref::Model& model, int64_t row,
                           std::span<const ref::Site> close_calls, ref::Tape& tape) {
  const ref::Problem& problem = model.problem;
  // So few inputs' gradients could be fitted by some flip or other.
  const bool is_lopsided =
      problem.input_channels < std::min<int64_t>(16, problem.hidden_channels / 4);
  if (model.is_low_precision() && (is_lopsided || close_calls.size() > ref::kMostCloseCalls))
    return {};
  return Search(model, row, close_calls, tape).run();
}

}  // namespace benchrnn
