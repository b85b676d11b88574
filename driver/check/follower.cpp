#include "driver/check/follower.hpp"

#include <algorithm>
#include <cmath>

#include "ref/units.hpp"

namespace benchrnn {

using ref::Channels;
using ref::kLanes;
using ref::Tensor;

Follower::Follower(const ref::Model& model, const ref::Block& block,
                   const std::array<Kinks, kLanes>& kinks, bool follows)
    : Arithmetic(model, block),
      kinks_(kinks),
      follows_(follows),
      shown_(model.problem.output_channels) {}

void Follower::enter(const ref::Route& route, int64_t layer, int64_t position) {
  route_ = &route;
  layer_ = layer;
  position_ = position;
}

Site Follower::site(size_t channel) const {
  return {route_->stacked(layer_), position_, static_cast<int64_t>(channel)};
}

bool Follower::is_shown() const {
  return follows_ && layer_ + 1 == model_.problem.layers &&
         model_.problem.direction != ref::Direction::sum;
}

Channels Follower::read_shown(int64_t position) {
  const Channels shown = shown_.first(shown_.size());
  route_->read(model_.tensors[Tensor::dst_layer], position, route_->first_output(), shown);
  enter_real_units(model_, Tensor::dst_layer, shown);
  return shown;
}

ref::ConstChannels Follower::shown_state(int64_t position) {
  const Channels shown = read_shown(position);
  if (model_.problem.quantization) round_to_levels(model_, shown);
  return shown;
}

void Follower::finish_state(Channels state, Channels output) {
  const bool is_quantized = model_.problem.quantization.has_value();
  round(state, model_.storage());
  if (is_quantized) saturate(model_, state);
  std::ranges::copy(state, output.begin());
  if (!is_shown()) {
    if (is_quantized) quantize(state);
    return note_ties();
  }
  note_ties();
  const double* shown = ref::as_doubles(read_shown(position_).data());
  double* own = ref::as_doubles(state.data());
  for (size_t at = 0; at < state.size() * kLanes; ++at) {
    own[at] = std::abs(shown[at]) < HUGE_VAL ? shown[at] : own[at];
  }
  // The kernel may go on from more bits than it shows, or from fewer.
  round(state, model_.storage());
  if (is_quantized) round_to_levels(model_, state);
}

void Follower::quantize(Channels values) {
  // In levels: a few times the f32 error of a state.
  constexpr double kTieWidth = 1e-4;
  const ref::Units units = level_units(model_.problem, Tensor::src_layer);
  std::array<double, kLanes> furthest{};
  for (const ref::Lanes& value : values) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const double level = value[lane] * units.scale + units.shift;
      furthest[lane] = std::max(furthest[lane], std::abs(level - ref::nearest_integer(level)));
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) has_tie_[lane] |= furthest[lane] > 0.5 - kTieWidth;
  Arithmetic::quantize(values);
}

// A tie lasts to the end of its layer, unless the next step starts from the backend's state.
void Follower::note_ties() {
  for (int lane = 0; lane < kLanes; ++lane) {
    if (has_tie_[lane] && route_->is_active(lane, position_)) {
      ties_[lane].resize(model_.problem.steps);
      ties_[lane][route_->step(lane, position_)] = true;
    }
    if (is_shown() || position_ + 1 == route_->positions()) has_tie_[lane] = false;
  }
}

// The output's sign is the input's, unless the slope is negative. But an output of 0 may come from
// an input of just 0, where either derivative is right.
bool Follower::shows_side(size_t channel) const {
  return is_shown() && model_.problem.relu_slope >= 0 && shown_.data()[channel][0] != 0;
}

void Follower::differentiate_relu(Channels inputs) {
  if (is_shown() && model_.problem.relu_slope >= 0)
    std::ranges::copy(read_shown(position_), inputs.begin());
  for (int lane = 0; lane < kLanes; ++lane) {
    for (const Kink& kink : kinks_[lane]) {
      const int64_t at = kink.site.channel;
      if (kink.is_flipped && kink.site == site(at))
        inputs[at][lane] = inputs[at][lane] > 0 ? -1 : 1;
    }
  }
  Arithmetic::differentiate_relu(inputs);
}

}  // namespace benchrnn
