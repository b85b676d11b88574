// The reference follows the backend wherever that shows its state. dst_layer holds each state of
// the last layer, unless the directions are summed. Starting each step from that state leaves an
// error one step in which to grow, at any length and on any weights.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ref/arithmetic.hpp"

namespace benchrnn {

// One ReLU of a row. A position counts steps in the order that its direction takes them.
struct Site {
  int64_t stacked_layer, position, channel;

  bool operator==(const Site&) const = default;
};

// A ReLU whose input is within noise of 0, and whose side dst_layer does not show.
struct Kink {
  Site site;
  bool is_flipped = false;  // the backend's gradients are nearer to those of the other side
  bool is_certain = false;  // of the side, flipped or not
};
using Kinks = std::span<const Kink>;

class Follower : public ref::Arithmetic {
 public:
  // Unless it `follows`, it runs free, as it does in a hidden layer.
  Follower(const ref::Model& model, const ref::Block& block,
           const std::array<Kinks, ref::kLanes>& kinks, bool follows = true);

  void enter(const ref::Route& route, int64_t layer, int64_t position) override;
  void differentiate_relu(ref::Channels inputs) override;
  // An 8-bit output is left unrounded, so that its noise can be told from its rounding.
  void finish_state(ref::Channels state, ref::Channels output) override;
  void quantize(ref::Channels values) override;

  // For each step of an int8 row: whether a hidden value that feeds it lay on a rounding tie.
  // Empty if none did.
  [[nodiscard]] const std::vector<bool>& ties(int lane) const { return ties_[lane]; }

 protected:
  // Whether dst_layer holds this cell's result.
  [[nodiscard]] bool is_shown() const;
  [[nodiscard]] Site site(size_t channel) const;
  // After differentiate_relu: whether dst_layer leaves no doubt of the first lane's side.
  [[nodiscard]] bool shows_side(size_t channel) const;
  // The state that the next cell will start from, if dst_layer shows a finite one. It lasts until
  // the next call.
  ref::ConstChannels shown_state(int64_t position);

  // The cell that was entered last.
  const ref::Route* route_ = nullptr;
  int64_t layer_ = 0, position_ = 0;

 private:
  ref::Channels read_shown(int64_t position);
  void note_ties();

  std::array<Kinks, ref::kLanes> kinks_;
  bool follows_;
  ref::LaneArray shown_;
  std::array<std::vector<bool>, ref::kLanes> ties_;
  std::array<bool, ref::kLanes> has_tie_{};
};

}  // namespace benchrnn
