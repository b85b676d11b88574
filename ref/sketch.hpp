// A weight gradient transpose(X) G costs as much as the primitive itself. Its product with a thin
// random matrix R, transpose(X) (G R), costs little and shows a single wrong element just the same.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "ref/problem.hpp"

namespace benchrnn::ref {

// Column c of R adds the channels c, c + folded, c + 2 folded and so on, each times its multiplier.
// The columns after the first `folded` are single channels.
struct Columns {
  int64_t folded;
  std::span<const int64_t> singles;

  [[nodiscard]] int64_t size() const { return folded + static_cast<int64_t>(singles.size()); }
  // Of one line of channels.
  void sketch(std::span<const double> channels, const double* multipliers,
              std::span<double> into) const;
};

class Sketch {
 public:
  // Each column adds up to `block` channels; with 1, every element is computed.
  Sketch(const Problem& problem, int64_t block);
  // The widest block at which an f32 element that is off by 0.1% of the rms still stands out.
  static int64_t block_for(const Problem& problem);

  // Also computes this channel by itself, in every term that has the series as its gradient.
  void single_out(int64_t stacked_layer, int series, int64_t channel);

  [[nodiscard]] Columns columns(int64_t stacked_layer, int series, int64_t width) const;
  // Distinct, of either sign, and of size 1 to 2.
  [[nodiscard]] const std::vector<double>& multipliers() const { return multipliers_; }

 private:
  int64_t block_;
  std::vector<double> multipliers_;
  std::map<std::pair<int64_t, int>, std::vector<int64_t>> singles_;
};

}  // namespace benchrnn::ref
