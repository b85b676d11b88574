#include "ref/sketch.hpp"

#include <algorithm>
#include <cmath>

#include "ref/lanes.hpp"
#include "ref/random.hpp"
#include "ref/simd/elementwise.hpp"

namespace benchrnn::ref {

void Columns::sketch(std::span<const double> channels, const double* multipliers,
                     std::span<double> into) const {
  std::ranges::fill(into, 0);
  fold(channels, multipliers, into.first(folded));
  for (size_t at = 0; at < singles.size(); ++at)
    into[folded + at] = multipliers[singles[at]] * channels[singles[at]];
}

Sketch::Sketch(const Problem& problem, int64_t block)
    : block_(block), multipliers_(std::max(problem.hidden_channels, problem.output_channels)) {
  for (size_t channel = 0; channel < multipliers_.size(); ++channel) {
    const uint64_t key = key_of(channel);
    multipliers_[channel] = ((key & 1) != 0 ? 1 : -1) * (1 + uniform(key));
  }
}

int64_t Sketch::block_for(const Problem& problem) {
  // A block's noise grows as the root of its width, and of the number of terms in each element.
  const double terms = static_cast<double>(problem.steps) * static_cast<double>(problem.batch);
  const double by_noise = std::clamp(0x1p19 / terms, 8.0, 32.0);
  const double by_cost = std::sqrt(static_cast<double>(problem.hidden_channels));
  return static_cast<int64_t>(std::min(by_noise, by_cost));
}

void Sketch::single_out(int64_t stacked_layer, int series, int64_t channel) {
  std::vector<int64_t>& singles = singles_[{stacked_layer, series}];
  if (std::ranges::find(singles, channel) == singles.end()) singles.push_back(channel);
}

Columns Sketch::columns(int64_t stacked_layer, int series, int64_t width) const {
  const int64_t panels = (width - 1) / (block_ * kLanes) + 1;
  const auto found = singles_.find({stacked_layer, series});
  return {std::min(width, panels * kLanes),
          found == singles_.end() ? std::span<const int64_t>() : found->second};
}

}  // namespace benchrnn::ref
