#include "driver/check/kinks.hpp"

#include <algorithm>

#include "driver/check/rows.hpp"
#include "ref/grid.hpp"

namespace benchrnn {
namespace {

using ref::kLanes;

// With more, the search would be slow, and some flip or other would fit any error.
constexpr size_t kMostKinks = 39;
// In units of σ²: what a flip must gain, for noise not to be the reason.
constexpr double kLeastGain = 25;

// The row's distance from the backend's with each kink flipped, and then as they are.
std::vector<double> distances(const NoiseModel& noise, int64_t row, Kinks kinks, ref::Tape& tape) {
  std::vector<double> found;
  RowComparison comparison(noise);
  for (size_t first = 0; first <= kinks.size(); first += kLanes) {
    ref::Block block;
    block.fill(row);
    std::array<std::vector<Kink>, kLanes> trials;
    std::array<Kinks, kLanes> of_lanes;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      trials[lane].assign(kinks.begin(), kinks.end());
      if (first + lane < kinks.size()) trials[lane][first + lane].is_flipped ^= true;
      of_lanes[lane] = trials[lane];
    }
    Follower follower(noise.model, block, of_lanes);
    run_grid(noise.model, block, tape, follower);
    for (int lane = 0; lane < kLanes && found.size() <= kinks.size(); ++lane) {
      comparison.quick(tape, lane, row);
      found.push_back(comparison.distance());
    }
  }
  return found;
}

// A side is certain if the other fits far worse. Channels with equal weights can stand in for each
// other, so each flip is also tried in the others' places.
void mark_certain(const NoiseModel& noise, int64_t row, std::vector<Kink>& kinks,
                  const std::vector<double>& flipped, ref::Tape& tape) {
  const double far_worse = 4 * flipped.back() + kLeastGain;
  for (size_t at = 0; at < kinks.size(); ++at) kinks[at].is_certain = flipped[at] > far_worse;
  for (Kink& kink : kinks) {
    if (!kink.is_flipped) continue;
    kink.is_flipped = false;
    const std::vector<double> moved = distances(noise, row, kinks, tape);
    kink.is_flipped = true;
    for (size_t at = 0; at < kinks.size(); ++at) {
      if (&kinks[at] != &kink && moved[at] <= far_worse)
        kink.is_certain = kinks[at].is_certain = false;
    }
  }
}

}  // namespace

std::vector<Kink> decide_kinks(const NoiseModel& noise, int64_t row, std::vector<Kink> kinks,
                               ref::Tape& tape) {
  if (kinks.empty() || kinks.size() > kMostKinks) return {};
  for (size_t flips = 0;; ++flips) {
    const std::vector<double> flipped = distances(noise, row, kinks, tape);
    const double now = flipped.back();
    const auto best = std::ranges::min_element(flipped);
    if (*best < now - kLeastGain && flips < kinks.size()) {
      kinks[best - flipped.begin()].is_flipped ^= true;
      continue;
    }
    mark_certain(noise, row, kinks, flipped, tape);
    return kinks;
  }
}

}  // namespace benchrnn
