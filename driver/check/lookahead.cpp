#include "driver/check/lookahead.hpp"

namespace benchrnn {
namespace {

using ref::ConstChannels;

// A narrower product costs less than moving its operands.
constexpr size_t kLeastWidth = 32;

}  // namespace

Lookahead::Lookahead(const ref::Model& model, const ref::Block& block,
                     const std::array<Kinks, ref::kLanes>& kinks, const ref::Tape& tape)
    : Follower(model, block, kinks),
      tape_(tape),
      rows_(ref::busy_lanes(block)),
      window_positions_(
          static_cast<int>(std::min<int64_t>(ref::kLanes / rows_, model.problem.steps))) {}

int Lookahead::first_lane(const Window& window) const {
  return static_cast<int>(position_ - window.first_position) * rows_;
}

// The values are compared, so a state that differs from the one shown costs only time.
bool Lookahead::holds(const Window& window, ConstChannels operand) const {
  if (window.stacked_layer != route_->stacked(layer_) ||
      position_ >= window.first_position + window_positions_)
    return false;
  const int first = first_lane(window);
  bool is_same = true;
  for (int row = 0; row < rows_; ++row) {
    for (size_t at = 0; at < operand.size(); ++at)
      is_same &= window.operands.data()[at][first + row] == operand[at][row];
  }
  return is_same;
}

void Lookahead::move_window(int series, ConstChannels operand) {
  Window& window = windows_[series];
  window = {route_->stacked(layer_), position_, ref::LaneArray::zeros(operand.size())};
  const int64_t count = std::min<int64_t>(window_positions_, route_->positions() - position_);
  for (int ahead = 0; ahead < count; ++ahead) {
    const int64_t position = position_ + ahead;
    ConstChannels values = operand;
    if (ahead > 0) {
      values = series == ref::kInput ? tape_.layer(*route_, layer_).series[ref::kInput][position]
                                     : shown_state(position - 1);
    }
    for (int row = 0; row < rows_; ++row) {
      for (size_t at = 0; at < operand.size(); ++at)
        window.operands.data()[at][ahead * rows_ + row] = values[at][row];
    }
  }
}

void Lookahead::multiply_add(const ref::Matrix& matrix, ref::Flow flow, ConstChannels input,
                             ref::Channels output) {
  const auto is_series = [&](int series) {
    return input.data() == tape_.layer(*route_, layer_).series[series][position_].data();
  };
  const int series = is_series(ref::kInput) ? ref::kInput : ref::kState;
  const bool is_known = series == ref::kInput || (is_series(ref::kState) && is_shown());
  if (window_positions_ == 1 || flow != ref::Flow::forward || !is_known ||
      input.size() < kLeastWidth)
    return Follower::multiply_add(matrix, flow, input, output);

  Window& window = windows_[series];
  if (!holds(window, input)) move_window(series, input);
  ref::LaneArray& product = window.products[&matrix];
  if (product.size() == 0) {
    product = ref::LaneArray::zeros(output.size());
    matrix.multiply_add(flow, window.operands.first(input.size()), product.first(output.size()),
                        window_positions_ * rows_);
  }
  const int first = first_lane(window);
  for (int row = 0; row < rows_; ++row) {
    for (size_t at = 0; at < output.size(); ++at)
      output[at][row] += product.data()[at][first + row];
  }
}

}  // namespace benchrnn
