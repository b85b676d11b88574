// A block of few rows leaves lanes idle, and would read all the weights at every step. But a
// layer's inputs are known for every step, and so are the states that the backend shows. The idle
// lanes take those of the next steps, so that one product serves up to eight steps.
#pragma once

#include <array>
#include <map>

#include "driver/check/follower.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

class Lookahead final : public Follower {
 public:
  // `tape` is the one that the grid runs on.
  Lookahead(const ref::Model& model, const ref::Block& block,
            const std::array<Kinks, ref::kLanes>& kinks, const ref::Tape& tape);

  void multiply_add(const ref::Matrix& matrix, ref::Flow flow, ref::ConstChannels input,
                    ref::Channels output) override;

 private:
  // One series at some consecutive positions, side by side in the lanes.
  struct Window {
    int64_t stacked_layer = -1, first_position = 0;
    ref::LaneArray operands;
    std::map<const ref::Matrix*, ref::LaneArray> products;
  };

  [[nodiscard]] int first_lane(const Window& window) const;
  [[nodiscard]] bool holds(const Window& window, ref::ConstChannels operand) const;
  void move_window(int series, ref::ConstChannels operand);

  const ref::Tape& tape_;
  int rows_, window_positions_;
  std::array<Window, 2> windows_;  // of kInput and kState
};

}  // namespace benchrnn
