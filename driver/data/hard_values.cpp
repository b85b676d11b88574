#include "driver/data/hard_values.hpp"

#include <algorithm>
#include <cmath>

#include "driver/data/recipe.hpp"
#include "ref/cells/cell.hpp"
#include "ref/random.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

enum class Kind : uint8_t {
  slow,            // its memory gate is near 1
  large_cell,      // every other row starts from a cell state of 64 to 128
  no_bias,         // its gates' sums are exactly 0 in the row of zeros
  saturated_high,  // one gate's sum is near 100, where exp overflows in f32
  saturated_low,   // and near -100
};
constexpr int64_t kKinds = 5;
constexpr int64_t kZeroRow = 1;

// Calls visit(kind, channel, key) for each hard channel of a layer. They are under half of its
// channels, and never the first or the last, where the bugs of vector tails show.
void for_each_hard_channel(const Case& c, const ref::Index& index, const auto& visit) {
  const int64_t width = c.problem.hidden_channels, inner = width - 2;
  const int64_t count = std::min(inner / 2, width < 64 ? kKinds : 2 * kKinds);
  const uint64_t key = ref::key_of(c.seed, Stream::hard, width, index[0], index[1]);
  for (int64_t at = 0; at < count; ++at) {
    const auto channel = 1 + static_cast<int64_t>((key % inner + at * inner / count) % inner);
    visit(static_cast<Kind>((key / 64 + at) % kKinds), channel, ref::key_of(key, at));
  }
}

int significand_bits(const Case& c) {
  return operand_format(c.config->src_layer, c.problem.math).significand_bits;
}

// The state then lasts for about 130 steps. Rounding errors last as long, so it is 30 in f16, and 8
// in bf16.
float memory_bias(const Case& c) {
  const int bits = significand_bits(c);
  if (bits == 8) return 2.5F;
  return bits == 11 ? 4.0F : 5.5F;
}

// A saturated gate must leave its channel's other gates some effect.
bool is_saturated(const ref::Problem& problem, Kind kind, int64_t gate, uint64_t key) {
  constexpr int64_t kCandidate = 2;
  const int64_t memory = ref::cell_of(problem.cell).memory_gate;
  if (memory < 0) return true;
  if (kind == Kind::saturated_low) return gate == (key % 2 == 0 ? memory : kCandidate);
  return gate == (memory + 1 + static_cast<int64_t>(key % (problem.gates() - 1))) % problem.gates();
}

void harden_bias(const Case& c, const ref::Index& index, std::span<float> bias) {
  const ref::Problem& problem = c.problem;
  const int64_t gate = index[2];
  for_each_hard_channel(c, index, [&](Kind kind, int64_t channel, uint64_t key) {
    float& value = bias[channel];
    // --fill=saturated may pin the forget gate at 1, so that a large cell state gathers error. A
    // slow channel's nearly closed input gate keeps that state away from 0, where the error would
    // show.
    const bool is_slow = kind == Kind::slow || c.fill == Fill::saturated;
    if (kind == Kind::no_bias) {
      value = 0;
    } else if (kind == Kind::saturated_high || kind == Kind::saturated_low) {
      if (is_saturated(problem, kind, gate, key))
        value += kind == Kind::saturated_high ? 100 : -100;
    } else if (is_slow && gate == ref::cell_of(problem.cell).memory_gate) {
      value += memory_bias(c);
    } else if (is_slow && gate == 0 && problem.has_cell_state()) {
      // A nearly closed input gate keeps the cell state where tanh still shows it.
      value -= memory_bias(c) / 2;
    }
  });
}

// Below f32, too many ReLU inputs lie within noise of 0 for each one's side to be worked out. Where
// no output shows them, a large bias keeps all but a few channels clear of it.
void avoid_kinks(const Case& c, const ref::Index& index, std::span<float> bias) {
  const ref::Problem& problem = c.problem;
  const bool is_shown = index[0] + 1 == problem.layers && problem.direction != ref::Direction::sum;
  if (is_shown || !avoids_kink(c)) return;
  const int64_t free = std::min({64 / (problem.steps * problem.stacked_layers()),
                                 problem.input_channels / 4, problem.hidden_channels / 4});
  for (float& value : bias.subspan(free)) value += std::copysign(2.0F, value);
}

bool is_zero_line(const ref::Problem& problem, Tensor tensor, const ref::Index& index) {
  if (problem.batch <= kZeroRow + 1 || ref::role_of(tensor) != ref::Role::source) return false;
  if (tensor == Tensor::src_iter || tensor == Tensor::src_iter_c) {
    return index[0] == 0 && index[1] == 0 && index[2] == kZeroRow;
  }
  const bool is_reversed = problem.direction == ref::Direction::right_to_left;
  return tensor == Tensor::src_layer && index[1] == kZeroRow &&
         index[0] == (is_reversed ? problem.length(kZeroRow) - 1 : 0);
}

// A kernel may wrongly skip such a step. A short sequence has it in one row only.
bool is_ignored_by_loss(const ref::Problem& problem, const ref::Index& index) {
  return index[0] == 1 && (problem.steps >= 4 || index[1] == kZeroRow);
}

}  // namespace

void add_hard_values(const Case& c, const ref::Problem& problem, Tensor tensor,
                     const ref::Index& index, std::span<float> values) {
  if (tensor == Tensor::bias && problem.has_relu()) avoid_kinks(c, index, values);
  if (tensor == diff(Tensor::dst_layer) && is_ignored_by_loss(problem, index))
    std::ranges::fill(values, 0);
  if (!problem.has_activation() || !problem.is_bounded()) return;
  if (is_zero_line(problem, tensor, index)) {
    std::ranges::fill(values, 0);
  } else if (tensor == Tensor::bias) {
    harden_bias(c, index, values);
  } else if (tensor == Tensor::weights_peephole) {
    // A cell state that holds its own gates open amplifies noise, and so widens the bounds. Only
    // f32 is precise enough to show the effect of weights that are too small for that.
    if (significand_bits(c) == 24) {
      for (float& value : values) value /= 4;
    }
    for_each_hard_channel(c, index, [&](Kind kind, int64_t channel, uint64_t /*key*/) {
      if (kind == Kind::slow || kind == Kind::large_cell) values[channel] = 0;
    });
  } else if (tensor == diff(Tensor::dst_iter_c)) {
    // So would a gradient that a large cell state multiplies.
    for_each_hard_channel(c, index, [&](Kind kind, int64_t channel, uint64_t /*key*/) {
      if (kind == Kind::large_cell) values[channel] /= 32;
    });
  } else if (tensor == Tensor::src_iter_c && index[2] % 2 == 0) {
    for_each_hard_channel(c, index, [&](Kind kind, int64_t channel, uint64_t key) {
      const double size = 64 + 64 * ref::uniform(ref::key_of(key, index[2]));
      if (kind == Kind::large_cell)
        values[channel] = static_cast<float>(index[2] % 4 == 0 ? size : -size);
    });
  }
}

}  // namespace benchrnn
