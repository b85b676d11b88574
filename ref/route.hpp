// The order in which one direction takes each row's steps. Rows may differ in length, so lanes at
// one position may be at different steps, and a lane past its row's end is at none.
#pragma once

#include <array>

#include "ref/block.hpp"
#include "ref/problem.hpp"

namespace benchrnn::ref {

class Route {
 public:
  Route(const Problem& problem, const Block& block, int64_t direction);

  // The longest row's length.
  [[nodiscard]] int64_t positions() const { return positions_; }
  [[nodiscard]] bool is_active(int lane, int64_t position) const {
    return block_[lane] >= 0 && position < lengths_[lane];
  }
  [[nodiscard]] int64_t step(int lane, int64_t position) const;
  [[nodiscard]] bool any_ends_at(int64_t position) const;
  [[nodiscard]] int64_t direction() const { return direction_; }
  [[nodiscard]] int64_t stacked(int64_t layer) const {
    return layer * problem_.directions() + direction_;
  }
  // This direction's first channel of dst_layer.
  [[nodiscard]] int64_t first_output() const {
    return problem_.direction == Direction::concat ? direction_ * problem_.output_channels : 0;
  }

  // Reads a sequence tensor's channels from `first_channel` on; zeros past a row's end.
  void read(const View& sequence, int64_t position, int64_t first_channel, Channels values) const;
  void read(const Series& sequence, int64_t position, int64_t first_channel, Channels values) const;
  // Adds to each lane's step of `sequence`.
  void add_to(const Series& sequence, int64_t position, int64_t first_channel,
              ConstChannels values) const;
  // to += from, in the lanes whose last position this is.
  void add_at_end(int64_t position, ConstChannels from, Channels to) const;

 private:
  const Problem& problem_;
  const Block& block_;
  int64_t direction_;
  bool is_reversed_;
  std::array<int64_t, kLanes> lengths_{};
  int64_t positions_ = 0;
  bool is_even_ = true;  // all rows have one length
};

}  // namespace benchrnn::ref
