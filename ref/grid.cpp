#include "ref/grid.hpp"

#include <algorithm>

#include "ref/route.hpp"
#include "ref/units.hpp"

namespace benchrnn::ref {
namespace {

void add_squares(Channels sums, ConstChannels values) {
  for (size_t at = 0; at < sums.size(); ++at) sums[at] += values[at] * values[at];
}

// One direction's stack of layers.
class Stack {
 public:
  Stack(const Model& model, const Block& block, Tape& tape, Arithmetic& arithmetic,
        const Route& route)
      : model_(model),
        problem_(model.problem),
        block_(block),
        tape_(tape),
        arithmetic_(arithmetic),
        route_(route) {}

  void forward() {
    const Series& input = tape_.layers[0].series[kInput];
    for (int64_t position = 0; position < route_.positions(); ++position) {
      route_.read(model_.tensors[Tensor::src_layer], position, 0, input[position]);
      enter_real_units(model_, Tensor::src_layer, input[position]);
      route_.read(model_.tensors[Tensor::attention], position, 0, tape_.attention[position]);
    }
    for (int64_t layer = 0; layer < problem_.layers; ++layer) forward_layer(layer);
  }

  void backward() {
    Series from_above = tape_.from_above, to_below = tape_.to_below;
    for (int64_t position = 0; position < route_.positions(); ++position) {
      route_.read(model_.tensors[diff(Tensor::dst_layer)], position, route_.first_output(),
                  from_above[position]);
    }
    for (int64_t layer = problem_.layers - 1; layer >= 0; --layer) {
      backward_layer(layer, from_above, to_below);
      std::swap(from_above, to_below);
    }
    for (int64_t position = 0; position < route_.positions(); ++position) {
      route_.add_to(tape_.outputs[diff(Tensor::src_layer)], position, 0, from_above[position]);
    }
  }

 private:
  // Empty if the problem has no such output.
  [[nodiscard]] Channels state_output(Tensor tensor, int64_t layer) const {
    return tape_.outputs[tensor][route_.stacked(layer)];
  }

  Step step_at(int64_t layer, int64_t position) {
    arithmetic_.enter(route_, layer, position);
    const LayerTape& tape = tape_.layers[layer];
    Step step{model_,
              model_.weights(route_.stacked(layer)),
              arithmetic_,
              {},
              tape.next_state[position],
              tape.cell_state[position],
              tape.cell_state[position + 1],
              tape_.attention[position][0]};
    for (int series = 0; series < kMaxSeries; ++series) {
      step.series[series] = tape.series[series][position];
    }
    return step;
  }

  void forward_layer(int64_t layer) {
    const LayerTape& tape = tape_.layers[layer];
    gather_slice(model_.tensors[Tensor::src_iter], route_.stacked(layer), block_,
                 tape.series[kState][0]);
    enter_real_units(model_, Tensor::src_iter, tape.series[kState][0]);
    if (problem_.quantization) arithmetic_.quantize(tape.series[kState][0]);
    gather_slice(model_.tensors[Tensor::src_iter_c], route_.stacked(layer), block_,
                 tape.cell_state[0]);
    const Channels output = tape_.spare[0].first(problem_.output_channels);
    for (int64_t position = 0; position < route_.positions(); ++position) {
      const Step step = step_at(layer, position);
      cell_of(problem_.cell).equations.forward(step);
      arithmetic_.finish_state(step.next_state, output);
      if (layer + 1 == problem_.layers) {
        route_.add_to(tape_.outputs[Tensor::dst_layer], position, route_.first_output(), output);
      }
      if (!route_.any_ends_at(position)) continue;
      route_.add_at_end(position, output, state_output(Tensor::dst_iter, layer));
      route_.add_at_end(position, step.next_cell_state, state_output(Tensor::dst_iter_c, layer));
    }
  }

  void add_final_gradient(Tensor state, int64_t layer, int64_t position, Channels to) {
    if (!model_.tensors[diff(state)] || !route_.any_ends_at(position)) return;
    const Channels given = tape_.spare[0].first(to.size());
    gather_slice(model_.tensors[diff(state)], route_.stacked(layer), block_, given);
    route_.add_at_end(position, given, to);
  }

  void backward_layer(int64_t layer, const Series& from_above, const Series& to_below) {
    const Format& format = format_of(model_.tensors[diff(Tensor::src_layer)].type);
    const Channels state = tape_.state_gradient[0], cell_state = tape_.cell_gradient[0];
    const Channels state_energy = tape_.layers[layer].state_gradient_energy[0];
    const Channels cell_energy = tape_.layers[layer].cell_gradient_energy[0];
    for (const Channels sums : {cell_state, state_energy, cell_energy})
      std::ranges::fill(sums, Lanes{});
    for (int64_t position = route_.positions() - 1; position >= 0; --position) {
      StepGradients gradients{from_above[position], cell_state, to_below[position], state,
                              tape_.spare[0]};
      if (position + 1 < route_.positions()) {
        for (size_t at = 0; at < state.size(); ++at) gradients.next_state[at] += state[at];
      }
      add_final_gradient(Tensor::dst_iter, layer, position, gradients.next_state);
      add_final_gradient(Tensor::dst_iter_c, layer, position, cell_state);
      add_squares(state_energy, gradients.next_state);
      add_squares(cell_energy, cell_state);
      std::ranges::fill(state, Lanes{});
      std::ranges::fill(gradients.input, Lanes{});
      arithmetic_.round(gradients.next_state, format);
      cell_of(problem_.cell).equations.backward(step_at(layer, position), gradients);
      arithmetic_.round(cell_state, format);
      if (problem_.has_attention()) {
        route_.add_to(tape_.outputs[diff(Tensor::attention)], position, 0,
                      {&gradients.attention, 1});
      }
    }
    if (problem_.omitted.src_iter) return;
    std::ranges::copy(state, state_output(diff(Tensor::src_iter), layer).begin());
    std::ranges::copy(cell_state, state_output(diff(Tensor::src_iter_c), layer).begin());
  }

  const Model& model_;
  const Problem& problem_;
  const Block& block_;
  Tape& tape_;
  Arithmetic& arithmetic_;
  const Route& route_;
};

Channels whole_output(const Model& model, const Tape& tape, Tensor tensor) {
  const Series& output = tape.outputs[tensor];
  if (output.width == 0) return {};
  return {output.data, static_cast<size_t>(model.tensors[tensor].elements() / model.problem.batch)};
}

}  // namespace

void run_grid(const Model& model, const Block& block, Tape& tape, Arithmetic& arithmetic,
              const TermVisitor& visit_terms) {
  for (const Tensor tensor : kTensors)
    std::ranges::fill(whole_output(model, tape, tensor), Lanes{});
  for (int64_t direction = 0; direction < model.problem.directions(); ++direction) {
    const Route route(model.problem, block, direction);
    Stack stack(model, block, tape, arithmetic, route);
    stack.forward();
    if (!model.problem.is_backward()) continue;
    stack.backward();
    if (visit_terms) visit_terms(route);
  }
  for (const Tensor tensor : kTensors) {
    const Channels output = whole_output(model, tape, tensor);
    leave_real_units(model, tensor, output);
    const Format& format = format_of(model.tensors[tensor].type);
    if (!format.is_integer()) arithmetic.round(output, format);
  }
}

}  // namespace benchrnn::ref
