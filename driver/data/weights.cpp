#include "driver/data/weights.hpp"

#include <algorithm>
#include <cmath>

#include "driver/data/lines.hpp"
#include "driver/data/recipe.hpp"
#include "ref/random.hpp"
#include "ref/simd/convert.hpp"
#include "ref/simd/normal.hpp"

namespace benchrnn {
namespace {

double energy_of(std::span<const float> values) {
  double energy = 0;
  for (const double value : values) energy += value * value;
  return energy;
}

// By power iteration, which errs a little on the low side.
double spectral_norm(std::span<const float> matrix, size_t columns) {
  std::vector<double> vector(matrix.begin(), matrix.begin() + std::ssize(matrix.first(columns)));
  std::vector<double> next(columns);
  double squared_norm = 0;
  for (int iteration = 0; iteration < 12; ++iteration) {
    std::ranges::fill(next, 0);
    for (size_t first = 0; first < matrix.size(); first += columns) {
      double product = 0;
      for (size_t at = 0; at < columns; ++at) product += matrix[first + at] * vector[at];
      for (size_t at = 0; at < columns; ++at) next[at] += matrix[first + at] * product;
    }
    squared_norm = 0;
    for (const double value : next) squared_norm += value * value;
    squared_norm = std::sqrt(squared_norm);
    for (size_t at = 0; at < columns; ++at) vector[at] = next[at] / squared_norm;
  }
  return std::sqrt(squared_norm);
}

void scale_by(double factor, std::span<float> values) {
  for (float& value : values) value = static_cast<float>(value * factor);
}

// Whole numbers from 1 to 7, whose products stay within kLargestInt8Weight.
void make_int8_factor(std::span<float> values) {
  for (float& value : values) value = std::copysign(std::floor(std::abs(value) * 4.5F - 1), value);
}

// The rows of the tensor that a layer uses.
int64_t inputs_of(const Case& c, ref::Tensor tensor, const ref::View& view, int64_t layer) {
  return tensor == ref::Tensor::weights_layer ? c.problem.layer(layer).input_channels
                                              : view.dims[2];
}

std::shared_ptr<ref::KroneckerMatrix> draw_matrix(uint64_t key, int64_t inputs, int64_t outputs,
                                                  const ref::Format& format, WeightSize size) {
  auto matrix = std::make_shared<ref::KroneckerMatrix>(inputs, outputs);
  const auto count = [](const ref::Factor& factor) { return factor.inputs * factor.outputs; };
  std::vector<float> values(count(matrix->outer()) + count(matrix->inner()));
  const auto outer = std::span(values).first(count(matrix->outer()));
  const auto inner = std::span(values).subspan(outer.size());
  draw_factor(key, values);
  if (format.is_integer()) {
    make_int8_factor(values);
  } else {
    const double mean_square =
        energy_of(outer) * energy_of(inner) / static_cast<double>(outer.size() * inner.size());
    double scale = size.gain / std::sqrt(mean_square * static_cast<double>(inputs));
    if (size.largest_norm > 0) {
      scale = std::min(scale, size.largest_norm / spectral_norm(outer, matrix->outer().outputs) /
                                  spectral_norm(inner, matrix->inner().outputs));
    }
    // No product may be subnormal, which would cost it bits.
    scale_by(std::max(scale, 4 * format.smallest_normal), outer);
    keep_bits(format.significand_bits / 2, outer);
    keep_bits(format.significand_bits - format.significand_bits / 2, inner);
  }
  matrix->assign(outer, inner);
  return matrix;
}

}  // namespace

void draw_factor(uint64_t key, std::span<float> values) {
  ref::draw_normal(key, 1, values);
  for (float& value : values) {
    const float size = std::abs(value);
    value = std::copysign(0.5F + 1.5F * size / (size + 1), value);
  }
}

void keep_bits(int bits, std::span<float> values) {
  ref::Format format = format_of(ref::Type::f32);
  format.significand_bits = bits;
  round_to(format, values);
}

std::vector<std::shared_ptr<const ref::KroneckerMatrix>> fill_factored_weights(
    const Case& c, ref::Tensor tensor, const ref::View& view) {
  const int64_t gates = ref::matrices_per_layer(view);
  std::vector<std::shared_ptr<const ref::KroneckerMatrix>> matrices;
  for (int64_t layer = 0; layer < c.problem.stacked_layers(); ++layer) {
    const WeightSize size = weight_size(c, tensor, layer / c.problem.directions());
    const int64_t inputs = inputs_of(c, tensor, view, layer / c.problem.directions());
    for (int64_t gate = 0; gate < gates; ++gate) {
      matrices.push_back(draw_matrix(ref::key_of(c.seed, tensor, layer, gate), inputs, view.width(),
                                     operand_format(view.type, c.problem.math), size));
    }
  }
  write_lines(view, [&](int64_t /*line*/, const ref::Index& index, std::span<float> values) {
    if (index[2] >= inputs_of(c, tensor, view, index[0])) return void(std::ranges::fill(values, 0));
    const int64_t layer = index[0] * view.dims[1] + index[1];
    matrices[layer * gates + (view.rank == 5 ? index[3] : 0)]->expand_row(index[2], values);
  });
  return matrices;
}

void fill_random_weights(const Case& c, ref::Tensor tensor, const ref::View& view) {
  ref::Format format = operand_format(view.type, c.problem.math);
  if (format.is_integer()) format.lowest = -(format.highest = kLargestInt8Weight);
  const auto outputs = static_cast<double>(view.width());
  write_lines(view, [&](int64_t line, const ref::Index& index, std::span<float> values) {
    const auto inputs = static_cast<double>(inputs_of(c, tensor, view, index[0]));
    if (static_cast<double>(index[2]) >= inputs) return void(std::ranges::fill(values, 0));
    const WeightSize size = weight_size(c, tensor, index[0]);
    double deviation = size.gain / std::sqrt(inputs);
    if (size.largest_norm > 0) {
      // A normal matrix's norm is very seldom above this many deviations.
      deviation =
          std::min(deviation, size.largest_norm / (std::sqrt(inputs) + std::sqrt(outputs) + 2));
    }
    if (format.is_integer()) deviation = kLargestInt8Weight / 4;
    ref::draw_normal(ref::key_of(c.seed, tensor, line), static_cast<float>(deviation), values);
    round_to(format, values);
  });
}

}  // namespace benchrnn
