// A weight's gradient is a sum of outer products, transpose(X) G, over steps and rows.
#pragma once

#include <vector>

#include "ref/lanes.hpp"

namespace benchrnn::ref {

// The number of Lanes that hold one input's sums.
constexpr int64_t lanes_for(int64_t columns) { return (columns + kLanes - 1) / kLanes; }

// sums[channel] += gradient[channel], over the lanes and `count` positions from `first` on.
void add_sums(double* sums, const Series& gradient, int64_t first, int64_t count);

// Holds G for a few positions, so that several X can be multiplied by it.
class OuterProducts {
 public:
  static constexpr int64_t kPositions = 16;

  // Each channel, times its multiplier, is added to the column `channel % columns`.
  void set_gradient(const Series& gradient, int64_t first, int64_t count, int64_t columns,
                    std::span<const double> multipliers);
  // sums[input][column] += operand[input] * G[column], over the positions and lanes.
  void add_to(Lanes* sums, const Series& operand) const;

 private:
  int64_t first_ = 0, count_ = 0;
  std::vector<Lanes> columns_;
  std::vector<Lanes> panels_;  // each has eight columns, for each position and lane
};

}  // namespace benchrnn::ref
