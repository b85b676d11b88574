// The memory in which one block of rows is computed.
#pragma once

#include <array>
#include <vector>

#include "ref/cells/cell.hpp"

namespace benchrnn::ref {

struct LayerTape {
  std::array<Series, kMaxSeries> series;  // kInput, kState, then the cell's own
  Series next_state;                      // kState, one position on
  Series cell_state;                      // one more position than there are steps
  // After backward, each channel's summed squares of the gradients of its two states.
  Series state_gradient_energy, cell_gradient_energy;
};

// The width of each series of a layer.
std::array<int64_t, kMaxSeries> series_widths(const Problem& problem, int64_t layer);

// The outputs of which each batch row has its own part.
std::vector<Tensor> row_outputs(const Problem& problem);

class Tape {
 public:
  explicit Tape(const Problem& problem);
  // In the caller's memory, of bytes_for(problem).
  Tape(const Problem& problem, Lanes* memory) { lay_out(problem, memory); }
  static size_t bytes_for(const Problem& problem);

  [[nodiscard]] const LayerTape& layer(const Route& route, int64_t index) const {
    return layers_[holds_both_directions_ ? route.stacked(index) : index];
  }

  Series attention;
  Series from_above, to_below;  // gradients of a layer's output and input
  // In a joined stack, by step: what one layer gives the next, or its gradient.
  std::array<Series, 2> between;
  Series state_gradient, cell_gradient, spare;
  PerTensor<Series> outputs{};  // by slice

 private:
  Tape() = default;
  // Returns the number of Lanes that the series take, from `base` on.
  size_t lay_out(const Problem& problem, Lanes* base);

  // Where the directions stay apart, the second takes the place of the first.
  bool holds_both_directions_ = false;
  std::vector<LayerTape> layers_;
  LaneArray memory_;
};

}  // namespace benchrnn::ref
