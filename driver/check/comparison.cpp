#include "driver/check/comparison.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "driver/check/rule.hpp"

namespace benchrnn {
namespace {

using ref::kLanes;
using ref::Lanes;

// A statistic needs no signal: its elements show whether there is one.
constexpr double kAnySignal = std::numeric_limits<double>::infinity();

double mean_size(std::span<const double> values, double limit) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t at = 0; at < values.size(); ++at) sum += std::min(std::abs(values[at]), limit);
  return sum / static_cast<double>(values.size());
}

}  // namespace

void Slice::resize(size_t size) {
  for (auto* values : {&expected, &error, &variance}) values->resize(size);
}

double Slice::outward_error() const {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t at = 0; at < error.size(); ++at)
    sum += std::copysign(1.0, expected[at]) * error[at] / std::sqrt(variance[at]);
  return sum;
}

void Scores::operator+=(const Scores& other) {
  squares += other.squares;
  outward += other.outward;
  count += other.count;
}

double typical_size(std::span<const double> values) {
  return 1.8 * mean_size(values, mean_size(values, HUGE_VAL));
}

void Comparison::start_round() {
  mismatch_ = {};
  runs_ += kLanes - 1;
  next_element_ = next_statistic_ = 0;
}

Scores Comparison::add_runs(ref::ConstChannels runs, Slice& slice) {
  squares_.resize(std::max(squares_.size(), next_element_ + runs.size()));
  // In plain loops, since GCC would take each Lanes through memory.
  std::array<double, kLanes> squares{}, outward{};
  for (size_t at = 0; at < runs.size(); ++at) {
    const auto* run = reinterpret_cast<const double*>(&runs[at]);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int lane = 0; lane < kLanes; ++lane) sum += (run[lane] - run[0]) * (run[lane] - run[0]);
    const double variance = (squares_[next_element_++] += sum) / runs_;
    if (!(variance <= slice.variance[at]) && !std::isnan(slice.variance[at])) {
      slice.variance[at] = variance;
    }
    if (!std::isfinite(slice.variance[at])) continue;
    const double scale = std::copysign(1 / std::sqrt(slice.variance[at]), slice.expected[at]);
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const double score = (run[lane] - run[0]) * scale;
      squares[lane] += score * score;
      outward[lane] += score;
    }
  }
  return {std::bit_cast<Lanes>(squares), std::bit_cast<Lanes>(outward)};
}

Scores Comparison::test_elements(Slice& slice) {
  Scores scores{.count = static_cast<double>(slice.error.size())};
  for (size_t at = 0; slice.visit_bound && at < slice.error.size(); ++at) {
    Offender element = slice.describe(at);
    element.allowed += deviations_ * std::sqrt(slice.variance[at]);
    slice.visit_bound(element);
  }
  double worst = 0, widest = 0;
  const auto add_up = [&] {
    double squares = 0, highest = 0, variance = 0;
#pragma omp simd reduction(+ : squares) reduction(max : highest, variance)
    for (size_t at = 0; at < slice.error.size(); ++at) {
      const double square = slice.error[at] * slice.error[at] / slice.variance[at];
      squares += square;
      highest = std::max(highest, square);
      variance = std::max(variance, slice.variance[at]);
    }
    scores.squares[0] = squares;
    worst = std::isnan(squares) ? squares : std::sqrt(highest);
    widest = std::sqrt(variance);
  };
  add_up();
  // If the worst error would pass with the widest bound, then every element does.
  if (judge({worst * widest, deviations_ * widest, slice.signal}, resolution_) == Outcome::passed) {
    mismatch_.error_ratio = std::max(mismatch_.error_ratio, worst / deviations_);
  } else {
    test_each_element(slice);
    add_up();
  }
  return scores;
}

// Leaves no error in an element that the statistics cannot use.
void Comparison::test_each_element(Slice& slice) {
  for (size_t at = 0; at < slice.error.size(); ++at) {
    const Record record{std::abs(slice.error[at]), deviations_ * std::sqrt(slice.variance[at]),
                        std::max({std::abs(slice.expected[at]), slice.signal,
                                  slice.own_signal.empty() ? 0 : slice.own_signal[at]})};
    const Outcome outcome = judge(record, resolution_);
    const double excess = excess_of(record.error, record.bound);
    if (outcome == Outcome::failed) {
      Offender offender = slice.describe(at);
      offender.allowed += record.bound;
      offender.excess = excess;
      mismatch_.add(offender);
    } else if (outcome == Outcome::unjudged) {
      ++mismatch_.unjudged;
      mismatch_.overflows = mismatch_.overflows || std::isnan(record.bound);
    }
    if (!std::isnan(record.bound)) mismatch_.error_ratio = std::max(mismatch_.error_ratio, excess);
    if (!std::isfinite(excess) || !std::isfinite(record.bound)) {
      slice.error[at] = 0;
      slice.variance[at] = 1;
    }
  }
}

Comparison::Spread Comparison::spread_of(const Lanes& statistic) {
  if (runs_ == 0) return {};
  spreads_.resize(std::max(spreads_.size(), next_statistic_ + 1));
  Spread& spread = spreads_[next_statistic_++];
  for (int lane = 1; lane < kLanes; ++lane) {
    spread.worst = std::max(spread.worst, std::abs(statistic[lane]));
    spread.squares += statistic[lane] * statistic[lane];
  }
  return spread;
}

void Comparison::test_statistic(double value, double bound, double& excess) {
  mismatch_.error_ratio = std::max(mismatch_.error_ratio, value / bound);
  if (judge({value, bound, kAnySignal}, resolution_) == Outcome::failed)
    excess = std::max(excess, value / bound);
}

// The rms of many independent errors is close to 1. It may be 2, with one error at its bound.
// Correlated errors, as in equal channels, vary as much as a single one. The noisy runs show how
// far that is so, and the bound widens with them.
void Comparison::test_rms(const Scores& scores, double degrees_of_freedom) {
  const Lanes mean_squares = scores.squares / scores.count;
  const double together = std::max(std::sqrt(spread_of(mean_squares).worst) - 1, 0.0);
  const double bound =
      std::sqrt(std::pow(2 + 4 * together, 2) + deviations_ * deviations_ / degrees_of_freedom);
  test_statistic(std::sqrt(mean_squares[0]), bound, mismatch_.rms_excess);
}

// Rounding to nearest has no mean error. Truncating has one of about 0.4, towards zero. The mean of
// equal errors is a single error, so it may be as many σ off as an element.
void Comparison::test_bias(const Scores& scores) {
  const Lanes means = scores.outward / scores.count;
  const double sigma = std::sqrt(spread_of(means).squares / std::max(runs_, 1));
  const double chance = std::max(6 / std::sqrt(scores.count), deviations_ * sigma);
  test_statistic(std::abs(means[0]), 0.1 + chance, mismatch_.bias_excess);
}

}  // namespace benchrnn
