#include "driver/timing/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace benchrnn {
namespace {

constexpr size_t kMostBatches = 48;
// Buffer addresses alone change a time by this much, however often it is measured.
constexpr double kSmallestChange = 1.02;
constexpr double kLargestSame = 1.03;
// With too few samples for an interval, a change counts if every one shows this much.
constexpr double kPlainChange = 1.5;

std::vector<double> batch_medians(std::span<const double> samples) {
  const size_t batches = std::min(samples.size(), kMostBatches);
  std::vector<double> medians(batches);
  for (size_t batch = 0; batch < batches; ++batch) {
    medians[batch] = median_of({&samples[batch * samples.size() / batches],
                                samples.data() + (batch + 1) * samples.size() / batches});
  }
  return medians;
}

// The largest k for which fewer than k heads in `count` tosses is at most that likely.
size_t binomial_rank(size_t count, double probability) {
  double term = std::exp2(-static_cast<double>(count)), tail = 0;
  size_t rank = 0;
  for (; (tail += term) <= probability; ++rank) {
    term *= static_cast<double>(count - rank) / static_cast<double>(rank + 1);
  }
  return rank;
}

}  // namespace

double median_of(std::vector<double> values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : (*upper + *std::max_element(values.begin(), upper)) / 2;
}

double relative_spread(std::span<const double> values) {
  std::vector<double> deviations(values.begin(), values.end());
  const double median = median_of(deviations);
  for (double& value : deviations) value = std::abs(value - median);
  return median_of(deviations) / median;
}

Estimate estimate_median(std::span<const double> samples, double risk) {
  std::vector<double> sorted = batch_medians(samples);
  std::ranges::sort(sorted);
  const size_t rank = binomial_rank(sorted.size(), risk / 2);
  const size_t skipped = std::max<size_t>(rank, 1) - 1;
  return {median_of(sorted), sorted[skipped], sorted[sorted.size() - 1 - skipped], rank > 0};
}

Estimate estimate_paired_ratio(std::span<const double> fresh, std::span<const double> old,
                               double risk) {
  std::vector<double> ratios(fresh.size());
  std::ranges::transform(fresh, old, ratios.begin(), std::divides());
  return estimate_median(ratios, risk);
}

Estimate estimate_unpaired_ratio(std::span<const double> fresh, std::span<const double> old,
                                 double risk) {
  // The ratio's interval misses only if both medians' do, so each of those may take more risk.
  const double each = std::sqrt(risk) / 2;
  const Estimate above = estimate_median(fresh, each), below = estimate_median(old, each);
  return {above.median / below.median, above.low / below.high, above.high / below.low,
          above.is_bounded && below.is_bounded};
}

Change judge_ratio(const Estimate& ratio) {
  if (ratio.busy) return Change::unclear;
  if (!ratio.is_bounded) {
    const bool has_several = ratio.low < ratio.high;
    if (has_several && ratio.low > kPlainChange) return Change::slower;
    return has_several && ratio.high < 1 / kPlainChange ? Change::faster : Change::unclear;
  }
  if (ratio.low > std::sqrt(kSmallestChange) && ratio.median > kSmallestChange)
    return Change::slower;
  if (ratio.high < 1 / std::sqrt(kSmallestChange) && ratio.median < 1 / kSmallestChange) {
    return Change::faster;
  }
  return ratio.low > 1 / kLargestSame && ratio.high < kLargestSame ? Change::same : Change::unclear;
}

std::string_view name_of(Change change) {
  constexpr std::array<std::string_view, 4> kNames{"faster", "slower", "same", "unclear"};
  return kNames[static_cast<size_t>(change)];
}

}  // namespace benchrnn
