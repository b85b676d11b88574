#include "ref/grid.hpp"

#include <algorithm>

#include "ref/route.hpp"
#include "ref/units.hpp"

namespace benchrnn::ref {
namespace {

void add_squares(Channels sums, ConstChannels values) {
  for (size_t at = 0; at < sums.size(); ++at) sums[at] += values[at] * values[at];
}

// One direction's layers.
class Column {
 public:
  Column(const Model& model, const Block& block, Tape& tape, Arithmetic& arithmetic,
         int64_t direction)
      : model_(model),
        problem_(model.problem),
        block_(block),
        tape_(tape),
        arithmetic_(arithmetic),
        route_(model.problem, block, direction) {}

  [[nodiscard]] const Route& route() const { return route_; }

  void read_source() {
    const Series& input = tape_.layer(route_, 0).series[kInput];
    for (int64_t position = 0; position < route_.positions(); ++position) {
      route_.read(model_.tensors[Tensor::src_layer], position, 0, input[position]);
      enter_real_units(model_, Tensor::src_layer, input[position]);
      route_.read(model_.tensors[Tensor::attention], position, 0, tape_.attention[position]);
    }
  }

  // These two turn a series by step into one by position, and back.
  void read(const auto& sequence, int64_t first_channel, const Series& to) const {
    for (int64_t position = 0; position < route_.positions(); ++position)
      route_.read(sequence, position, first_channel, to[position]);
  }

  void add(const Series& from, int64_t first_channel, const Series& sequence) const {
    for (int64_t position = 0; position < route_.positions(); ++position)
      route_.add_to(sequence, position, first_channel, from[position]);
  }

  void forward_layer(int64_t layer) {
    const LayerTape& tape = tape_.layer(route_, layer);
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

  void backward_layer(int64_t layer, const Series& from_above, const Series& to_below) {
    const Format& format = format_of(model_.tensors[diff(Tensor::src_layer)].type);
    const Channels state = tape_.state_gradient[0], cell_state = tape_.cell_gradient[0];
    const Channels state_energy = tape_.layer(route_, layer).state_gradient_energy[0];
    const Channels cell_energy = tape_.layer(route_, layer).cell_gradient_energy[0];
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

 private:
  // Empty if the problem has no such output.
  [[nodiscard]] Channels state_output(Tensor tensor, int64_t layer) const {
    return tape_.outputs[tensor][route_.stacked(layer)];
  }

  Step step_at(int64_t layer, int64_t position) {
    arithmetic_.enter(route_, layer, position);
    const LayerTape& tape = tape_.layer(route_, layer);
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

  void add_final_gradient(Tensor state, int64_t layer, int64_t position, Channels to) {
    if (!model_.tensors[diff(state)] || !route_.any_ends_at(position)) return;
    const Channels given = tape_.spare[0].first(to.size());
    gather_slice(model_.tensors[diff(state)], route_.stacked(layer), block_, given);
    route_.add_at_end(position, given, to);
  }

  const Model& model_;
  const Problem& problem_;
  const Block& block_;
  Tape& tape_;
  Arithmetic& arithmetic_;
  Route route_;
};

void run_apart(const Model& model, const Tape& tape, Column& column,
               const TermVisitor& visit_terms) {
  const Problem& problem = model.problem;
  column.read_source();
  for (int64_t layer = 0; layer < problem.layers; ++layer) column.forward_layer(layer);
  if (!problem.is_backward()) return;
  Series from_above = tape.from_above, to_below = tape.to_below;
  column.read(model.tensors[diff(Tensor::dst_layer)], column.route().first_output(), from_above);
  for (int64_t layer = problem.layers - 1; layer >= 0; --layer) {
    column.backward_layer(layer, from_above, to_below);
    std::swap(from_above, to_below);
  }
  column.add(from_above, 0, tape.outputs[diff(Tensor::src_layer)]);
  if (visit_terms) visit_terms(column.route());
}

void run_joined(const Model& model, const Tape& tape, Arithmetic& arithmetic,
                std::span<Column> columns, const TermVisitor& visit_terms) {
  const Problem& problem = model.problem;
  Series given = tape.between[0], made = tape.between[1];
  const auto whole = [&](const Series& series) {
    return Channels(series.data, problem.steps * series.width);
  };
  for (int64_t layer = 0; layer < problem.layers; ++layer, std::swap(given, made)) {
    std::ranges::fill(whole(made), Lanes{});
    for (Column& column : columns) {
      const LayerTape& own = tape.layer(column.route(), layer);
      layer == 0 ? column.read_source() : column.read(given, 0, own.series[kInput]);
      column.forward_layer(layer);
      column.add(own.next_state, column.route().first_output(), made);
    }
    if (problem.direction == Direction::sum) arithmetic.round(whole(made), model.storage());
  }
  if (!problem.is_backward()) return;
  for (int64_t layer = problem.layers - 1; layer >= 0; --layer, std::swap(given, made)) {
    std::ranges::fill(whole(made), Lanes{});
    Series to_below = tape.to_below;
    to_below.width = problem.layer(layer).input_channels;
    for (Column& column : columns) {
      const int64_t first = column.route().first_output();
      if (layer + 1 == problem.layers) {
        column.read(model.tensors[diff(Tensor::dst_layer)], first, tape.from_above);
      } else {
        column.read(given, first, tape.from_above);
      }
      column.backward_layer(layer, tape.from_above, to_below);
      column.add(to_below, 0, layer == 0 ? tape.outputs[diff(Tensor::src_layer)] : made);
    }
  }
  if (!visit_terms) return;
  for (const Column& column : columns) visit_terms(column.route());
}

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
  std::vector<Column> columns;
  for (int64_t direction = 0; direction < model.problem.directions(); ++direction)
    columns.emplace_back(model, block, tape, arithmetic, direction);
  if (model.problem.is_joined()) {
    run_joined(model, tape, arithmetic, columns, visit_terms);
  } else {
    for (Column& column : columns) run_apart(model, tape, column, visit_terms);
  }
  for (const Tensor tensor : kTensors) {
    const Channels output = whole_output(model, tape, tensor);
    leave_real_units(model, tensor, output);
    const Format& format = format_of(model.tensors[tensor].type);
    if (!format.is_integer()) arithmetic.round(output, format);
  }
}

}  // namespace benchrnn::ref
