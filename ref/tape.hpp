// The memory in which one block of rows is computed.
#pragma once

#include <array>
#include <vector>

#include "ref/cells/cell.hpp"

namespace benchrnn::ref {

struct LayerTape {
  std::array<Series, kMaxSeries> series;  // kInput, kState, then the cell's own
  Series next_state;                      // the next layer's input
  Series cell_state;                      // one more position than there are steps
  // After backward, each channel's summed squares of the gradients of its two states.
  Series state_gradient_energy, cell_gradient_energy;
};

// The width of each series of a layer.
std::array<int64_t, kMaxSeries> series_widths(const Problem& problem);

// The outputs of which each batch row has its own part.
std::vector<Tensor> row_outputs(const Problem& problem);

class Tape {
 public:
  explicit Tape(const Problem& problem);
  static size_t bytes_for(const Problem& problem);

  std::vector<LayerTape> layers;  // of the direction at hand
  Series attention;
  Series from_above, to_below;  // gradients of a layer's output and input
  Series state_gradient, cell_gradient, spare;
  PerTensor<Series> outputs{};  // by slice

 private:
  Tape() = default;
  // Returns the number of Lanes that the series take, from `base` on.
  size_t lay_out(const Problem& problem, Lanes* base);

  LaneArray memory_;
};

}  // namespace benchrnn::ref
