#include "driver/timing/sampler.hpp"

#include <algorithm>
#include <cmath>

#include "driver/timing/statistics.hpp"

namespace benchrnn {
namespace {

constexpr double kRoundMs = 1;
constexpr size_t kMostSamples = 4096;
constexpr double kShortestMs = 250;
constexpr double kMoveMs = 25;
constexpr size_t kRoundsBetweenMoves = 4;
constexpr double kPatienceMs = 600;  // after this, kFewestRounds will do
constexpr size_t kFewestRounds = 3, kBoundingRounds = 8;
constexpr double kTolerance = 0.01;

class Series {
 public:
  explicit Series(const Subject& subject) : subject_(subject) {}

  void take_round(int64_t runs) {
    std::vector<double> times(runs);
    for (double& time : times) time = subject_();
    for (const double time : times) {
      timing_.min = timing_.runs++ == 0 ? time : std::min(timing_.min, time);
      timing_.max = std::max(timing_.max, time);
      total_ += time;
    }
    timing_.samples.push_back(median_of(std::move(times)));
    minima_.push_back(timing_.min);
  }

  [[nodiscard]] const std::vector<double>& samples() const { return timing_.samples; }

  // The median is known that well, and the last third of the rounds lowered the minimum no further.
  [[nodiscard]] bool is_settled(double tolerance) const {
    return minima_[minima_.size() * 2 / 3 - 1] <= timing_.min * (1 + tolerance) &&
           estimate_median(samples(), 0.05).half_width() <= tolerance;
  }

  Timing finish(bool is_settled) {
    const Estimate estimate = estimate_median(samples(), 0.05);
    timing_.mean = total_ / static_cast<double>(timing_.runs);
    timing_.median = estimate.median;
    timing_.low = estimate.low;
    timing_.high = estimate.high;
    timing_.spread = relative_spread(samples());
    timing_.settled = is_settled;
    return std::move(timing_);
  }

 private:
  const Subject& subject_;
  Timing timing_;
  double total_ = 0;
  std::vector<double> minima_;
};

bool is_settled(const std::vector<Series>& all, const Limits& limits, double elapsed) {
  // Eight rounds are enough for an interval even at the risk of one problem among a hundred.
  const size_t rounds = all[0].samples().size();
  if (rounds < (elapsed < kPatienceMs ? kBoundingRounds : kFewestRounds)) return false;
  // On a noisy machine more runs help little, so the tolerance grows with the time spent.
  const double tolerance = kTolerance * std::clamp(elapsed / kShortestMs, 1.0, 5.0);
  if (all.size() == 1) return all[0].is_settled(tolerance);
  const Estimate ratio = estimate_paired_ratio(all[0].samples(), all[1].samples(), limits.risk);
  return judge_ratio(ratio) != Change::unclear && ratio.half_width() <= tolerance;
}

}  // namespace

std::vector<Timing> sample(std::span<const Subject> subjects, const Limits& limits,
                           const Clock& clock, const std::function<void()>& move) {
  std::vector<Series> all(subjects.begin(), subjects.end());
  const double limit = limits.milliseconds * static_cast<double>(all.size());
  const double round_ms = std::max(std::min(kRoundMs, limit / 20), limit / kMostSamples);
  int64_t left = limits.fixed_runs == 0 ? INT64_MAX : limits.fixed_runs;
  int64_t runs = left / kMostSamples + 1;
  if (limits.fixed_runs == 0) runs = 1;
  double next_test = std::min(kShortestMs, limit);
  double next_move = kMoveMs;
  for (size_t round = 0; left > 0; ++round) {
    if (all.size() > 1 && round > 0 && round % kRoundsBetweenMoves == 0 && clock() >= next_move) {
      move();
      for (const Subject& subject : subjects) subject();
      next_move = clock() + kMoveMs;
    }
    const double start = clock();
    // In strict turns, each always finds the caches as the other left them.
    for (Series& series : all) series.take_round(std::min(runs, left));
    left -= runs;
    if (limits.fixed_runs != 0) continue;
    const double now = clock();
    if (now - start < round_ms * static_cast<double>(all.size())) runs += runs / 2 + 1;
    if (now < next_test) continue;
    if (is_settled(all, limits, now) || (now >= limit && round + 1 >= kFewestRounds)) break;
    next_test = std::min(now * 1.2, limit);
  }
  const bool settled = is_settled(all, limits, clock());
  std::vector<Timing> timings(all.size());
  std::ranges::transform(all, timings.begin(), [&](Series& one) { return one.finish(settled); });
  return timings;
}

}  // namespace benchrnn
