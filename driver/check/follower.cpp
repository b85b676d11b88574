#include "driver/check/follower.hpp"

#include <algorithm>
#include <cmath>

#include "ref/units.hpp"

namespace benchrnn {

using ref::Channels;
using ref::kLanes;
using ref::Tensor;

Follower::Follower(const ref::Model& model, const ref::Block& block,
                   const std::array<Kinks, kLanes>& kinks)
    : Arithmetic(model, block), kinks_(kinks), shown_(model.problem.output_channels) {}

void Follower::enter(const ref::Route& route, int64_t layer, int64_t position) {
  route_ = &route;
  layer_ = layer;
  position_ = position;
}

Site Follower::site(size_t channel) const {
  return {route_->stacked(layer_), position_, static_cast<int64_t>(channel)};
}

bool Follower::is_shown() const {
  return layer_ + 1 == model_.problem.layers && model_.problem.direction != ref::Direction::sum;
}

Channels Follower::read_shown() {
  const Channels shown = shown_.first(shown_.size());
  route_->read(model_.tensors[Tensor::dst_layer], position_, route_->first_output(), shown);
  enter_real_units(model_, Tensor::dst_layer, shown);
  return shown;
}

void Follower::finish_state(Channels state, Channels output) {
  const bool is_quantized = model_.problem.quantization.has_value();
  round(state, model_.storage());
  if (is_quantized) saturate(model_, state);
  std::ranges::copy(state, output.begin());
  if (!is_shown()) {
    if (is_quantized) quantize(state);
    return;
  }
  const double* shown = ref::as_doubles(read_shown().data());
  double* own = ref::as_doubles(state.data());
  for (size_t at = 0; at < state.size() * kLanes; ++at) {
    own[at] = std::abs(shown[at]) < HUGE_VAL ? shown[at] : own[at];
  }
  // The kernel may go on from more bits than it shows, or from fewer.
  round(state, model_.storage());
  if (is_quantized) round_to_levels(model_, state);
}

// The output's sign is the input's, unless the slope is negative or the output may have
// underflowed.
bool Follower::shows_side(size_t channel, int lane, double input) const {
  return is_shown() && model_.problem.relu_slope >= 0 &&
         (shown_.data()[channel][lane] != 0 || std::abs(input) > 16 * model_.storage().underflow);
}

void Follower::differentiate_relu(Channels inputs) {
  if (is_shown()) {
    const Channels shown = read_shown();
    for (size_t at = 0; at < inputs.size(); ++at) {
      for (int lane = 0; lane < kLanes; ++lane) {
        if (shows_side(at, lane, inputs[at][lane])) inputs[at][lane] = shown[at][lane];
      }
    }
  }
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
