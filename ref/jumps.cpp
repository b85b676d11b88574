#include "ref/jumps.hpp"

#include <algorithm>
#include <cmath>

#include "ref/random.hpp"

namespace benchrnn::ref {
namespace {

// In quanta: some ten times the f32 error of a state that is about to be quantised.
constexpr double kTieWidth = 3e-4;
// Relative to the ReLU inputs' rms: in f32, and in units of a lower precision's noise.
constexpr double kKinkWidth = 2e-5;
constexpr double kKinkDeviations = 4;

double nearest_integer(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

}  // namespace

void Jumps::enter(int64_t stacked_layer, int64_t position, ConstChannels shown) {
  stacked_layer_ = stacked_layer;
  position_ = position;
  shown_ = shown;
}

// Draws 1 and 2, 3 and 4 and so on lean opposite ways, so that each pair tries both sides.
bool Jumps::leans_up(const Lane& lane, size_t channel) const {
  const uint64_t key = key_of(stacked_layer_, position_, channel, (lane.draw + 1) / 2);
  return ((key ^ static_cast<uint64_t>(lane.draw)) & 1) != 0;
}

void Jumps::quantize(Channels values, bool is_output) {
  const Quantization& grid = *model_.problem.quantization;
  const bool is_shown = is_output && !shown_.empty();
  const double quantum = 1.0 / grid.scale;
  const Format& levels = format_of(model_.tensors[Tensor::src_layer].type);
  const double lowest = is_output && model_.problem.projection ? levels.lowest : grid.lowest_hidden;
  for (size_t channel = 0; channel < values.size(); ++channel) {
    for (int at = 0; at < kLanes; ++at) {
      const Lane& lane = block_[at];
      if (lane.draw != 0 && !lane.wavers) {
        values[channel][at] = values[channel][lane.exact_lane];
        continue;
      }
      const double level =
          std::clamp<double>(values[channel][at] * grid.scale + grid.shift, lowest, levels.highest);
      double rounded = nearest_integer(level);
      if (std::abs(level - rounded) > 0.5 - kTieWidth) {
        const double chosen = is_shown ? shown_[channel][at] * grid.scale + grid.shift : NAN;
        if (std::abs(chosen - level) < 1) {
          rounded = nearest_integer(chosen);
        } else if (lane.wavers) {
          rounded = leans_up(lane, channel) ? std::ceil(level) : std::floor(level);
        }
      }
      values[channel][at] = (rounded - grid.shift) * quantum;
    }
  }
}

Lanes Jumps::kink_widths(ConstChannels inputs) const {
  const auto channels = static_cast<double>(inputs.size());
  Lanes energy = sum_of_squares(inputs);
  for (const double bias : model_.weights(stacked_layer_).bias) energy += bias * bias;
  Lanes widths{};
  for (int at = 0; at < kLanes; ++at) {
    const double scale = std::sqrt(energy[at] / channels);
    if (!block_[at].wavers) {
      widths[at] =
          std::max(kKinkWidth, 1.5 * kKinkDeviations * model_.storage().roundoff()) * scale;
      continue;
    }
    double noise = 0;
    for (const Lanes& input : inputs)
      noise += std::pow(input[at] - input[block_[at].exact_lane], 2);
    widths[at] = kKinkDeviations *
                 std::max(std::sqrt(noise / channels), scale * model_.storage().roundoff());
  }
  return widths;
}

bool Jumps::is_past_kink(int at, size_t channel, const Lanes& input, double width) {
  const Lane& lane = block_[at];
  const double exact = input[lane.draw == 0 ? at : lane.exact_lane];
  const bool is_close = std::abs(exact) < width;
  const Site site{stacked_layer_, position_, static_cast<int64_t>(channel)};
  const auto decision = std::ranges::find(lane.decisions, site, &Decision::site);
  if (decision != lane.decisions.end()) return (exact > 0) != decision->is_flipped;
  // The backend's output is checked by itself, so its sign can be taken as it stands. But a 0 may
  // come from an input of just 0, where either derivative is right.
  if (!shown_.empty() && (shown_[channel][at] != 0 || !is_close)) return shown_[channel][at] > 0;
  if (lane.wavers) return is_close ? leans_up(lane, channel) : input[at] > 0;
  if (is_close && lane.is_exact() && position_ < model_.problem.length(lane.row) &&
      (!model_.is_low_precision() || close_calls_[at].size() <= kMostCloseCalls)) {
    close_calls_[at].push_back(site);
  }
  return exact > 0;
}

void Jumps::differentiate_relu(Channels inputs) {
  const double slope = model_.problem.relu_slope;
  const Lanes widths = kink_widths(inputs);
  for (size_t channel = 0; channel < inputs.size(); ++channel) {
    const Lanes input = inputs[channel];
    for (int at = 0; at < kLanes; ++at) {
      inputs[channel][at] = is_past_kink(at, channel, input, widths[at]) ? 1 : slope;
    }
  }
}

}  // namespace benchrnn::ref
