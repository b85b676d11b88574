// Pure functions of samples. They assume no distribution: times have long tails.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "driver/model/times.hpp"

namespace benchrnn {

double median_of(std::vector<double> values);

// The median absolute deviation over the median.
double relative_spread(std::span<const double> values);

// The median, and an interval from order statistics that misses it with probability `risk`.
// Neighbouring samples are correlated, so a long series is first cut into batches.
Estimate estimate_median(std::span<const double> samples, double risk);

// Of new over old times. Paired samples were taken side by side, one of each at a time.
Estimate estimate_paired_ratio(std::span<const double> fresh, std::span<const double> old,
                               double risk);
Estimate estimate_unpaired_ratio(std::span<const double> fresh, std::span<const double> old,
                                 double risk);

// The risk for each of that many problems, so that a run has a false verdict once in twenty.
inline double risk_per_problem(int64_t problems) { return 0.05 / static_cast<double>(problems); }

enum class Change : uint8_t { faster, slower, same, unclear };
Change judge_ratio(const Estimate& ratio);
std::string_view name_of(Change change);

}  // namespace benchrnn
