#include "ref/units.hpp"

#include <algorithm>
#include <cmath>

namespace benchrnn::ref {
namespace {

template <class Function>
void transform(Channels values, const Function& function) {
  for (Lanes& value : values) {
    for (int lane = 0; lane < kLanes; ++lane) value[lane] = function(value[lane]);
  }
}

bool holds_levels(const Model& model, Tensor tensor) {
  return model.tensors[tensor] && format_of(model.tensors[tensor].type).is_integer();
}

double saturate(const Model& model, double level) {
  const Format& levels = format_of(model.tensors[Tensor::src_layer].type);
  return std::rint(std::clamp(level, levels.lowest, levels.highest));
}

void dequantize(const Quantization& grid, Channels values) {
  const double shift = grid.shift, quantum = 1.0 / grid.scale;
  for (Lanes& value : values) value = (value - shift) * quantum;
}

}  // namespace

void enter_real_units(const Model& model, Tensor source, Channels values) {
  const auto& grid = model.problem.quantization;
  if (!grid) return;
  if (!holds_levels(model, source)) {
    transform(values, [&](double x) { return saturate(model, x * grid->scale + grid->shift); });
  }
  dequantize(*grid, values);
}

void read_real_units(const Model& model, Channels values) {
  const auto& grid = model.problem.quantization;
  if (grid && holds_levels(model, Tensor::dst_layer)) dequantize(*grid, values);
}

void leave_real_units(const Model& model, Tensor result, Channels values) {
  const auto& grid = model.problem.quantization;
  if (!grid || (result != Tensor::dst_layer && result != Tensor::dst_iter)) return;
  // A sum of directions adds their levels, each with its shift, and saturates.
  const bool is_sum = result == Tensor::dst_layer && model.problem.direction == Direction::sum;
  const double shift = (is_sum ? 2.0 : 1.0) * grid->shift;
  const bool keeps_levels = holds_levels(model, result);
  transform(values, [&](double x) {
    const double level = saturate(model, x * grid->scale + shift);
    return keeps_levels ? level : (level - shift) / grid->scale;
  });
}

}  // namespace benchrnn::ref
