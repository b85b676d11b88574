// The two places where a tiny rounding error has a large effect, so that noise does not describe
// them: ReLU's derivative at zero, and int8 rounding at a tie.
#pragma once

#include <array>
#include <vector>

#include "ref/block.hpp"
#include "ref/model.hpp"

namespace benchrnn::ref {

inline constexpr size_t kMostCloseCalls = 70;

class Jumps {
 public:
  Jumps(const Model& model, const Block& block) : model_(model), block_(block) {}

  // Says which cell comes next. `shown` is the backend's output for it, if dst_layer shows that.
  void enter(int64_t stacked_layer, int64_t position, ConstChannels shown);

  // Rounds to the 8-bit grid, keeping real units. `is_output`: the values are the cell's output.
  void quantize(Channels values, bool is_output);
  // Replaces each input of a ReLU by the derivative there.
  void differentiate_relu(Channels inputs);

  // The hidden ReLU inputs of an exact lane that a kernel may see on the other side of zero. Below
  // f32 the list stops one past kMostCloseCalls.
  [[nodiscard]] const std::vector<Site>& close_calls(int lane) const { return close_calls_[lane]; }

 private:
  [[nodiscard]] bool leans_up(const Lane& lane, size_t channel) const;
  [[nodiscard]] Lanes kink_widths(ConstChannels inputs) const;

  bool is_past_kink(int at, size_t channel, const Lanes& input, double width);

  const Model& model_;
  const Block& block_;
  int64_t stacked_layer_ = 0, position_ = 0;
  ConstChannels shown_;
  std::array<std::vector<Site>, kLanes> close_calls_;
};

}  // namespace benchrnn::ref
