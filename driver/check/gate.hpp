// One gate of one layer of a parameter's gradient: the sum over steps and rows of
// operand[input] * gradient[channel], added to what the tensor held before.
#pragma once

#include <vector>

#include "driver/check/comparison.hpp"
#include "driver/check/noise_model.hpp"
#include "driver/check/sketch.hpp"
#include "driver/data/initial_gradient.hpp"

namespace benchrnn {

class Gate {
 public:
  Gate(const NoiseModel& noise, const Sketch& sketch, const InitialGradients& initial,
       int64_t stacked_layer, size_t term_index);

  // Compares the gate's sketch with the floor as its noise. An offender's channel is its column.
  [[nodiscard]] Mismatch quick() const;
  // In a joined stack, the rows past the layer's own inputs must stay exactly at their start.
  [[nodiscard]] Mismatch unused_rows() const;

  [[nodiscard]] int64_t columns() const { return sketch_.columns[term_index_]; }
  // The size that an element has if its terms do not cancel by chance.
  [[nodiscard]] double size(int64_t input, int64_t channel) const {
    return std::sqrt(by_input_[input] * by_channel_[channel]);
  }
  // The floor's σ² of one element, whose sum is given.
  [[nodiscard]] double variance(int64_t input, int64_t channel, double sum) const;
  [[nodiscard]] double start(int64_t input, int64_t channel) const {
    return initial_.line(lines.of(input)) * initial_.channel(channel);
  }
  // With few steps and rows, the errors of a line or of a column go together.
  [[nodiscard]] double degrees_of_freedom(int64_t width) const {
    return static_cast<double>(lines.count == 1 ? width : std::min(lines.count, width));
  }

  const NoiseModel& noise;
  const int64_t stacked_layer;
  const ref::Term& term;
  const ref::Tensor tensor;
  const ref::View& view;
  const ref::TermLines lines;

 private:
  const Sketch& sketch_;
  size_t term_index_;
  const InitialGradient& initial_;
  // An element's terms have summed squares of by_input * by_channel, and a σ² of by_input *
  // channel_noise.
  std::vector<double> by_input_, by_channel_, channel_noise_;
  double of_sum_ = 0, of_start_ = 0, absolute_ = 0;
};

}  // namespace benchrnn
