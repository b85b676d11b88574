#include "ref/units.hpp"

#include <algorithm>

namespace benchrnn::ref {
namespace {

const Format& levels_of(const Model& model) {
  return format_of(model.tensors[Tensor::src_layer].type);
}

void saturate_in(const Model& model, Units units, Channels values) {
  const double lowest = (levels_of(model).lowest - units.shift) / units.scale;
  const double highest = (levels_of(model).highest - units.shift) / units.scale;
  transform(values, [=](double value) { return std::clamp(value, lowest, highest); });
}

}  // namespace

Units level_units(const Problem& problem, Tensor tensor) {
  // A sum of directions adds their levels, each with its shift.
  const bool is_sum = tensor == Tensor::dst_layer && problem.direction == Direction::sum;
  return {problem.quantization->scale, (is_sum ? 2.0 : 1.0) * problem.quantization->shift};
}

bool holds_levels(const Model& model, Tensor tensor) {
  return model.tensors[tensor] && format_of(model.tensors[tensor].type).is_integer();
}

void enter_real_units(const Model& model, Tensor tensor, Channels values) {
  if (!holds_levels(model, tensor)) return;
  const Units units = level_units(model.problem, tensor);
  for (Lanes& value : values) value = (value - units.shift) * (1 / units.scale);
}

void leave_real_units(const Model& model, Tensor result, Channels values) {
  if (!model.problem.quantization || (result != Tensor::dst_layer && result != Tensor::dst_iter)) {
    return;
  }
  const Units units = level_units(model.problem, result);
  saturate_in(model, units, values);
  if (!holds_levels(model, result)) return;
  for (Lanes& value : values) value = value * units.scale + units.shift;
}

void saturate(const Model& model, Channels values) {
  saturate_in(model, level_units(model.problem, Tensor::src_layer), values);
}

void round_to_levels(const Model& model, Channels values) {
  saturate(model, values);
  const Units units = level_units(model.problem, Tensor::src_layer);
  for (Lanes& value : values) {
    const Lanes level = value * units.scale + units.shift;
    value = (nearest_integer(level) - units.shift) * (1 / units.scale);
  }
}

}  // namespace benchrnn::ref
