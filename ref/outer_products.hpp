// A weight's gradient is a sum of outer products: transpose(X) G, over steps and rows.
#pragma once

#include "ref/lanes.hpp"

namespace benchrnn::ref {

// The number of Lanes that hold one input's sums.
constexpr int64_t lanes_for(int64_t columns) { return (columns + kLanes - 1) / kLanes; }

// Holds G for a few positions, so that several X can be multiplied by it.
class OuterProducts {
 public:
  static constexpr int64_t kPositions = 16;

  explicit OuterProducts(int64_t most_columns);

  // Starts over, for `count` positions from `first` on.
  void start(int64_t first, int64_t count, int64_t columns);
  void set_gradient(int64_t position, ConstChannels columns);
  // sums[input][column] += operand[input] * gradient[column], over the positions and lanes.
  void add_to(Lanes* sums, const Series& operand) const;

 private:
  int64_t first_ = 0, count_ = 0, panel_count_ = 0;
  LaneArray panels_;  // each has eight columns, for each position and lane
};

}  // namespace benchrnn::ref
