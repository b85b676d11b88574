// What each of the eight lanes computes. Batch rows are independent, so a block of them goes
// through all layers and steps by itself.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ref/lanes.hpp"
#include "ref/tensor.hpp"

namespace benchrnn::ref {

// One hidden value of a row. A position counts steps in the order that its direction takes them.
struct Site {
  int64_t stacked_layer, position, channel;

  bool operator==(const Site&) const = default;
};

// Which side of ReLU's kink a backend was found to take at a site.
struct Decision {
  Site site;
  bool is_flipped;  // not the exact value's side
};

struct Lane {
  int64_t row = -1;  // -1: idle
  // 0 computes exactly. Each other number is a draw of the rounding errors that a kernel may make.
  int draw = 0;
  int exact_lane = 0;  // for a draw: the lane that computes the same row exactly
  // For a draw: next to a jump (ReLU's kink, an int8 tie), take either side. Otherwise it takes the
  // exact lane's side.
  bool wavers = false;
  std::span<const Decision> decisions;

  [[nodiscard]] bool is_exact() const { return row >= 0 && draw == 0; }
};

using Block = std::array<Lane, kLanes>;

// Each lane gets the channels from `first_channel` on of its line; zeros for a line below 0.
void gather(const View& view, const std::array<int64_t, kLanes>& lines, int64_t first_channel,
            Channels values);

// A slice is a step of a sequence, or a stacked layer of a state.
void gather_slice(const View& view, int64_t slice, const Block& block, Channels values);

}  // namespace benchrnn::ref
