#include "ref/tape.hpp"

#include <algorithm>

namespace benchrnn::ref {

std::array<int64_t, kMaxSeries> series_widths(const Problem& problem, int64_t layer) {
  std::array<int64_t, kMaxSeries> widths{problem.layer(layer).input_channels,
                                         problem.state_channels};
  std::ranges::copy(cell_of(problem.cell).equations.saved(problem), widths.begin() + kSaved);
  return widths;
}

std::vector<Tensor> row_outputs(const Problem& problem) {
  std::vector<Tensor> tensors;
  std::ranges::copy_if(kTensors, std::back_inserter(tensors), [&](Tensor tensor) {
    return is_output(tensor) && role_of(tensor) != Role::parameter && is_present(tensor, problem);
  });
  return tensors;
}

Tape::Tape(const Problem& problem) : memory_(lay_out(problem, nullptr)) {
  lay_out(problem, memory_.data());
}

size_t Tape::bytes_for(const Problem& problem) {
  return Tape().lay_out(problem, nullptr) * sizeof(Lanes);
}

size_t Tape::lay_out(const Problem& problem, Lanes* base) {
  size_t used = 0;
  const auto take = [&](int64_t positions, int64_t width) {
    const Series series{base == nullptr ? nullptr : base + used, width, positions > 1 ? width : 0};
    used += positions * width;
    return series;
  };
  const int64_t steps = problem.steps;
  const int64_t kept_steps = problem.is_backward() ? steps : 1;
  const int64_t widest_state = std::max(problem.state_channels, problem.output_channels);

  holds_both_directions_ = problem.is_joined();
  const int64_t directions = holds_both_directions_ ? problem.directions() : 1;
  layers_.resize(problem.layers * directions);
  for (int64_t at = 0; at < std::ssize(layers_); ++at) {
    LayerTape& layer = layers_[at];
    const auto widths = series_widths(problem, at / directions);
    const bool has_own_input = at == 0 || problem.is_joined();
    layer.series[kInput] = has_own_input ? take(steps, widths[kInput]) : layers_[at - 1].next_state;
    const Series states = take(steps + 1, widest_state);
    layer.series[kState] = {states.data, problem.state_channels, states.stride};
    for (int saved = kSaved; saved < kMaxSeries; ++saved) {
      layer.series[saved] = take(kept_steps, widths[saved]);
    }
    layer.cell_state = take(steps + 1, problem.has_cell_state() ? problem.hidden_channels : 0);
    layer.state_gradient_energy = take(1, problem.output_channels);
    layer.cell_gradient_energy = take(1, layer.cell_state.width);
    layer.next_state = {base == nullptr ? nullptr : states[1].data(), problem.output_channels,
                        states.stride};
  }
  for (Series& series : between)
    series = take(steps, problem.is_joined() ? problem.combined_channels() : 0);
  attention = take(steps, 1);
  spare = take(1, std::max(problem.hidden_channels, widest_state));
  if (problem.is_backward()) {
    from_above = take(steps, problem.output_channels);
    to_below = take(steps, problem.widest_input());
    state_gradient = take(1, problem.state_channels);
    cell_gradient = take(1, layers_[0].cell_state.width);
  }
  for (const Tensor tensor : row_outputs(problem)) {
    const View shape = View::dense(tensor, problem, Type::f32);
    outputs[tensor] = take(shape.lines() / problem.batch, shape.width());
  }
  return used;
}

}  // namespace benchrnn::ref
