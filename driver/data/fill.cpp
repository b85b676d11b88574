#include "driver/data/fill.hpp"

#include <algorithm>
#include <cmath>

#include "driver/data/hard_values.hpp"
#include "driver/data/lines.hpp"
#include "driver/data/recipe.hpp"
#include "driver/data/user_data.hpp"
#include "driver/data/weights.hpp"
#include "ref/random.hpp"
#include "ref/simd/convert.hpp"
#include "ref/simd/normal.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

bool is_matrix(Tensor tensor) {
  return tensor == Tensor::weights_layer || tensor == Tensor::weights_iter ||
         tensor == Tensor::weights_projection;
}

// Off the int8 grid, but clear of the ties.
void place_near_levels(uint64_t key, const ref::Quantization& grid, std::span<float> values) {
  for (float& value : values) {
    const auto offset = static_cast<float>(0.8 * ref::uniform(ref::scramble(++key)) - 0.4);
    value = (std::floor(value * grid.scale + 0.5F) + offset) / grid.scale;
  }
}

// From where tanh rounds to 1 to past where exp overflows in f32.
void saturate_some(uint64_t key, std::span<float> bias) {
  for (float& value : bias) {
    const double share = ref::uniform(ref::scramble(++key));
    if (share < 0.25) value = std::copysign(static_cast<float>(5 + 2000 * share * share), value);
  }
}

double scale_of(const Case& c, Tensor tensor) {
  return ref::is_gradient(tensor) ? c.loss_scale : 1;
}

void fill_normal(const Case& c, const ref::Problem& problem, Tensor tensor, const ref::View& view) {
  const bool is_operand = tensor == Tensor::src_layer || tensor == Tensor::src_iter;
  const ref::Format& format = is_operand && !problem.quantization
                                  ? operand_format(view.type, problem.math)
                                  : format_of(view.type);
  const auto deviation = static_cast<float>(deviation_of(problem, tensor) * scale_of(c, tensor));
  write_lines(view, [&](int64_t line, const ref::Index& index, std::span<float> values) {
    ref::draw_normal(ref::key_of(c.seed, tensor, line), deviation, values);
    add_hard_values(c, problem, tensor, index, values);
    if (const auto& grid = problem.quantization; grid && format.is_integer()) {
      for (float& value : values) value = value * grid->scale + grid->shift;
    } else if (grid && is_operand) {
      place_near_levels(ref::key_of(c.seed, Stream::off_grid, line), *grid, values);
    } else if (tensor == Tensor::attention) {
      values[0] = std::clamp(0.5F + 0.6F * values[0], 0.0F, 1.0F);
    } else if (tensor == Tensor::bias && c.fill == Fill::saturated && problem.has_activation() &&
               problem.is_bounded()) {
      saturate_some(ref::key_of(c.seed, Stream::saturation, line), values);
    }
    if (format.significand_bits < 24) round_to(format, values);
  });
}

// A power of two, somewhat under the size that the layer's gradient will have. Were it far larger,
// it would round that gradient away.
float initial_gradient_size(const ref::Problem& problem, const ref::PerTensor<double>& sizes,
                            int64_t layer) {
  const double at_end = std::max(sizes[diff(Tensor::dst_iter)], sizes[diff(Tensor::dst_iter_c)]);
  // On its way down, a gradient may lose three quarters of its size in each layer.
  const double from_above =
      sizes[diff(Tensor::dst_layer)] * std::pow(0.25, problem.layers - 1 - layer);
  const double given = std::max(from_above, at_end / std::sqrt(static_cast<double>(problem.steps)));
  const double source = sizes[Tensor::src_layer];
  const double data_size = given * (source > 0 ? std::min(source, 1.0) : 1);
  const double terms = static_cast<double>(problem.steps) * static_cast<double>(problem.batch);
  int exponent = 0;
  // A gate and its slope each shrink the gradient, and a projection spreads it over the channels.
  const double spread =
      static_cast<double>(problem.output_channels) / static_cast<double>(problem.hidden_channels);
  const double share =
      (problem.cell == ref::CellKind::rnn ? 0.4 : 0.06) * std::sqrt(std::min(spread, 1.0));
  std::frexp(std::sqrt(terms) * data_size * share, &exponent);
  return std::ldexp(1.0F, std::clamp(exponent, -100, 100));
}

InitialGradient fill_initial_gradient(uint64_t key, const ref::Problem& problem,
                                      const ref::PerTensor<double>& sizes, const ref::View& view) {
  InitialGradient initial{std::vector<float>(view.lines()), std::vector<float>(view.width())};
  draw_factor(key, initial.by_line);
  draw_factor(ref::scramble(key), initial.by_channel);
  // Their products are then exact in any type.
  keep_bits(4, initial.by_line);
  keep_bits(4, initial.by_channel);
  const int64_t of_layer = view.lines() / problem.layers;
  for (int64_t layer = 0; layer < problem.layers; ++layer) {
    float size = initial_gradient_size(problem, sizes, layer);
    // In 16 bits, a large start would round the gradient itself away.
    if (format_of(view.type).bytes == 2) size /= 2;
    size = std::max(size, static_cast<float>(4 * format_of(view.type).smallest_normal));
    for (float& value : std::span(initial.by_line).subspan(layer * of_layer, of_layer))
      value *= size;
  }
  write_lines(view, [&](int64_t line, const ref::Index& /*index*/, std::span<float> values) {
    const float factor = initial.by_line[line];
    for (size_t at = 0; at < values.size(); ++at) values[at] = factor * initial.by_channel[at];
  });
  return initial;
}

}  // namespace

Filling fill_inputs(const Case& c, const ref::Problem& problem, const Views& views) {
  Filling filling;
  ref::PerTensor<double> sizes{};
  for (const Tensor tensor : ref::kTensors) {
    const ref::View& view = views[tensor];
    if (!view || ref::is_output(tensor)) continue;
    sizes[tensor] = 1;
    if (const auto rms = read_user_tensor(c, problem, tensor, view)) {
      // Near 1, a dumped case starts from the same gradients when it is read back.
      if (*rms < 0.125 || *rms > 8) sizes[tensor] = *rms;
    } else if (!is_matrix(tensor)) {
      fill_normal(c, problem, tensor, view);
      sizes[tensor] = scale_of(c, tensor);
    } else if (c.fill == Fill::random) {
      fill_random_weights(c, tensor, view);
    } else {
      filling.factors[tensor] = fill_factored_weights(c, tensor, view);
    }
  }
  for (const Tensor tensor : ref::kTensors) {
    if (!views[tensor] || !ref::is_output(tensor) || c.overwrites()) continue;
    if (ref::role_of(tensor) != ref::Role::parameter) continue;
    filling.initial_gradients[tensor] =
        fill_initial_gradient(ref::key_of(c.seed, tensor), problem, sizes, views[tensor]);
  }
  return filling;
}

}  // namespace benchrnn
