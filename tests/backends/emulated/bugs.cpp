#include "bugs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "precision.hpp"

namespace test_backend {
namespace {

using Problem = const benchrnn_problem&;
using Here = const Place&;

// The problems to which a bug applies.
bool any(Problem /*problem*/) { return true; }
bool floating(Problem problem) { return !is_int8(problem); }
bool f32(Problem problem) { return floating(problem) && precision_of(problem) == Precision::f32; }
bool sixteen_bit(Problem problem) {
  return precision_of(problem.tensors[BENCHRNN_SRC_LAYER].type) != Precision::f32;
}
bool bf16(Problem problem) { return problem.tensors[BENCHRNN_SRC_LAYER].type == BENCHRNN_BF16; }
bool below_f32(Problem problem) { return !f32(problem); }
bool int8(Problem problem) { return is_int8(problem); }
bool u8(Problem problem) { return problem.tensors[BENCHRNN_SRC_LAYER].type == BENCHRNN_U8; }
bool lstm(Problem problem) { return problem.cell == BENCHRNN_LSTM; }
bool f32_cell(Problem problem) {
  return lstm(problem) && problem.tensors[BENCHRNN_BIAS].type == BENCHRNN_F32;
}
bool peephole(Problem problem) { return problem.tensors[BENCHRNN_WEIGHTS_PEEPHOLE].rank > 0; }
bool gated(Problem problem) { return problem.cell != BENCHRNN_RNN; }
bool relu(Problem problem) { return !gated(problem) && problem.activation == BENCHRNN_RELU; }
bool smooth(Problem problem) { return !relu(problem) && problem.linear == 0; }
bool attends(Problem problem) { return problem.tensors[BENCHRNN_ATTENTION].rank > 0; }
bool stacked(Problem problem) { return problem.layers > 1; }
bool deep(Problem problem) { return problem.layers >= 32; }
bool backward(Problem problem) { return problem.purpose == BENCHRNN_GRADIENTS; }
bool overwrites(Problem problem) { return problem.overwrite_gradients != 0; }
bool stateless(Problem problem) { return problem.tensors[BENCHRNN_SRC_ITER].rank == 0; }
bool past_16_bits(Problem problem) { return problem.steps * problem.batch > 65536; }
bool ragged_reverse(Problem problem) {
  return problem.lengths != nullptr && problem.direction != BENCHRNN_LEFT_TO_RIGHT;
}
template <int steps>
bool longer_than(Problem problem) {
  return problem.steps > steps;
}
template <auto... conditions>
bool all(Problem problem) {
  return (conditions(problem) && ...);
}

// Scopes.
bool one_layer(Here here, Here drawn, Problem /*problem*/) {
  return here.layer == drawn.layer && here.direction == drawn.direction;
}
bool one_step(Here here, Here drawn, Problem problem) {
  return one_layer(here, drawn, problem) && here.position == drawn.position;
}
bool one_cell(Here here, Here drawn, Problem problem) {
  return one_step(here, drawn, problem) && here.row == drawn.row;
}
bool one_gate(Here here, Here drawn, Problem problem) {
  return one_cell(here, drawn, problem) && here.gate == drawn.gate;
}
bool first_layer(Here here, Here /*drawn*/, Problem /*problem*/) { return here.layer == 0; }
bool one_gate_of_first_layer(Here here, Here drawn, Problem problem) {
  return one_gate(here, {0, drawn.direction, drawn.row, drawn.position, drawn.gate}, problem);
}
bool one_cell_of_last_layer(Here here, Here drawn, Problem problem) {
  return one_cell(here, {problem.layers - 1, drawn.direction, drawn.row, drawn.position}, problem);
}
bool upper_layers(Here here, Here /*drawn*/, Problem /*problem*/) { return here.layer > 0; }
bool last_row(Here here, Here /*drawn*/, Problem problem) { return here.row == problem.batch - 1; }
bool first_step(Here here, Here /*drawn*/, Problem /*problem*/) { return here.position == 0; }
template <int period>
bool every(Here here, Here /*drawn*/, Problem /*problem*/) {
  return here.position > 0 && here.position % period == 0;
}

// Edits.
float zero(float /*value*/, float /*related*/) { return 0; }
float use_related(float /*value*/, float related) { return related; }
auto add(float offset) {
  return [=](float value, float) { return value + offset; };
}
auto scale(float factor) {
  return [=](float value, float) { return value * factor; };
}
auto clip(float limit) {
  return [=](float value, float) { return std::clamp(value, -limit, limit); };
}
auto round(Precision precision) {
  return [=](float value, float) { return round_to(precision, value); };
}
auto flush_below(float least) {
  return [=](float value, float) { return std::fabs(value) < least ? 0 : value; };
}
// Takes an activation for its limit once the argument is past `from`.
auto saturate_from(float from) {
  return [=](float value, float argument) {
    return std::fabs(argument) > from ? std::nearbyint(value) : value;
  };
}
// The error of a polynomial with too few terms, which is odd and changes sign.
auto ripple(float height) {
  return [=](float value, float) { return value + (height * std::sin(9 * value)); };
}

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

// These two keep the correct value wherever the formula is finite, so that only its fault shows.
float naive_tanh(float value, float argument) {
  return std::isinf(std::exp(2 * argument)) ? nan : value;  // (e²ˣ − 1) / (e²ˣ + 1)
}
float naive_logistic(float value, float argument) {
  return std::isinf(std::exp(argument)) ? nan : value;  // eˣ / (1 + eˣ)
}
float nan_at_zero(float value, float argument) { return argument == 0 ? nan : value; }

// A level that was saturated is at one end of its type's range, and wraps to the other.
float wrap(float code, float exact) {
  const float excess = std::nearbyint(exact) - code;
  return code + excess - std::copysign(256 * std::ceil(std::fabs(excess) / 256), excess);
}
float round_down(float code, float exact) {
  return code > exact && code - exact <= 0.5F ? code - 1 : code;
}

}  // namespace

const std::vector<Bug>& all_bugs() {  // NOLINT(readability-function-size): a table
  using enum Hook;
  constexpr auto one = Bug::Channels::drawn;
  constexpr auto last = Bug::Channels::last;
  constexpr auto tail = Bug::Channels::tail;
  const auto to_tf32 = round(Precision::tf32);
  const auto to_f16 = round(Precision::f16);
  const auto to_bf16 = round(Precision::bf16);
  static const std::vector<Bug> bugs{
      // Activations.
      {"tanh_off_3e-6", tanh, smooth, add(3e-6F)},
      {"tanh_ripple_3e-6", tanh, smooth, ripple(3e-6F)},
      {"tanh_ripple_1e-4", tanh, smooth, ripple(1e-4F)},
      {"tanh_11_bits", tanh, all<smooth, f32>, to_tf32},
      {"tanh_11_bits_in_tail", tanh, all<smooth, f32>, to_tf32, nullptr, tail},
      {"tanh_saturates_at_5", tanh, smooth, saturate_from(5)},
      {"logistic_off_1e-5", logistic, smooth, add(1e-5F)},
      {"logistic_saturates_at_8", logistic, smooth, saturate_from(8)},
      {"naive_tanh", tanh, smooth, naive_tanh},
      {"naive_tanh_of_cell", squashed_cell, all<smooth, lstm>, naive_tanh},
      {"naive_logistic", logistic, smooth, naive_logistic},
      {"tanh_nan_at_0", tanh, smooth, nan_at_zero},
      {"logistic_nan_at_0", logistic, smooth, nan_at_zero},
      {"relu_clipped_at_6", hidden, relu, clip(6)},
      // One value, or one vector, inside the recurrence.
      {"gate_off_0.01%", gate, gated, add(1e-4F), one_gate, one},
      {"gate_off_1%", gate, gated, add(0.01F), one_gate, one},
      {"gate_off_30%", gate, gated, add(0.3F), one_gate, one},
      {"hidden_layer_gate_off_0.1%", gate, all<gated, stacked>, add(1e-3F), one_gate_of_first_layer,
       one},
      {"hidden_layer_gate_zero", gate, all<gated, stacked>, zero, one_gate_of_first_layer},
      {"cell_off_0.1%", cell, lstm, scale(1.001F), one_cell, one},
      {"cell_not_updated", cell, lstm, use_related, one_cell, last},
      {"carried_state_off_0.1%", carried_hidden, longer_than<1>, scale(1.001F), one_cell},
      {"stale_state", carried_hidden, longer_than<1>, use_related, one_step},
      {"stale_state_element", carried_hidden, longer_than<1>, use_related, one_cell, one},
      {"state_reset_every_32", carried_hidden, longer_than<33>, zero, every<32>},
      {"stale_layer_input", layer_input, stacked, use_related, one_cell_of_last_layer},
      // The last row, which structured data makes quiet beside loud ones.
      {"last_row_off_0.1%", hidden, any, scale(1.001F), last_row, one},
      {"last_row_off_50%", hidden, any, scale(1.5F), last_row, one},
      {"last_row_diff_off_0.1%", diff_input, backward, scale(1.001F), last_row, one},
      {"last_row_diff_off_50%", diff_input, backward, scale(1.5F), last_row, one},
      {"last_row_takes_first_rows_attention", first_rows_attention, attends, {}, last_row},
      // The wrong formula.
      {"cell_clipped_at_10", cell, lstm, clip(10)},
      {"cell_clipped_at_50", cell, lstm, clip(50)},
      {"peephole_sees_old_cell", peeped_cell, peephole, use_related},
      {"sum_drops_last_term", operand, any, zero, one_layer, last},
      {"sum_drops_tail_in_last_row", operand, any, zero, last_row, tail},
      {"sum_drops_one_term", operand, any, zero, one_gate, one},
      {"chunks_warm_up_for_64", warm_up, longer_than<128>},
      {"reverse_starts_in_padding", padded_start, ragged_reverse},
      {"16_bit_index", short_index, past_16_bits},
      // Too little precision.
      {"f16_accumulator", accumulator, floating, to_f16},
      {"bf16_accumulator", accumulator, floating, to_bf16},
      {"f16_cell", cell, f32_cell, to_f16},
      {"bf16_cell", cell, f32_cell, to_bf16},
      {"f16_between_layers", layer_input, all<f32, stacked>, to_f16, upper_layers},
      {"tf32_in_first_layer", operand, all<f32, stacked>, to_tf32, first_layer},
      {"tf32_in_last_row", operand, f32, to_tf32, last_row},
      {"truncating_bf16_stores", truncation, bf16},
      {"truncating_stores", truncation, sixteen_bit},
      // int8.
      {"int8_wraps", code, int8, wrap},
      {"int8_rounds_down", code, int8, round_down},
      {"int8_fixed_scale", fixed_scale, int8},
      {"int8_fixed_shift", fixed_shift, u8},
      // Backward.
      {"relu_mask_of_other_row", other_rows_mask, all<backward, relu>},
      {"relu_mask_of_other_row_below_f32", other_rows_mask, all<backward, relu, below_f32>},
      {"saved_gate_off_0.1%", saved_gate, all<backward, gated>, add(1e-3F), one_gate, one},
      {"gates_saved_in_f16", saved_gate, all<backward, gated, f32>, to_f16},
      {"backward_reads_new_cell", saved_cell, all<backward, lstm>, use_related, one_step},
      {"backward_forgets_initial_cell", saved_cell, all<backward, lstm>, zero, first_step},
      {"backward_clips_cell_at_10", saved_cell, all<backward, lstm>, clip(10)},
      {"diff_gate_off_0.1%", diff_sum, backward, scale(1.001F), one_gate},
      {"diff_gate_off_10%", diff_sum, backward, scale(1.1F), one_gate, one},
      {"hidden_layer_diff_gate_zero", diff_sum, all<backward, stacked>, zero,
       one_gate_of_first_layer},
      {"diff_gate_flushed", diff_sum, backward, flush_below(0x1p-14F)},
      {"diff_sum_drops_last_term", diff_operand, backward, zero, one_layer, last},
      {"f16_diff_accumulator", diff_accumulator, backward, to_f16},
      {"truncated_bptt_16", diff_hidden, all<backward, longer_than<16>>, zero, every<16>},
      {"truncated_cell_bptt_64", diff_cell, all<backward, lstm, longer_than<64>>, zero, every<64>},
      {"diff_state_clipped_at_5", diff_hidden, backward, clip(5)},
      {"diff_cell_lost_once", diff_cell, all<backward, lstm>, zero, one_cell, one},
      {"bf16_diff_cell", diff_cell, all<backward, lstm, f32>, to_bf16},
      {"diff_between_layers_off_0.1%", diff_input, all<backward, stacked>, scale(1.001F),
       one_cell_of_last_layer},
      {"gradient_misses_one_term", gradient_term, backward, zero, one_cell},
      {"gradient_misses_first_step", gradient_term, backward, zero, first_step},
      {"gradient_misses_last_row", gradient_term, backward, zero, last_row},
      {"nan_in_gradient_term", gradient_term, backward, add(nan), one_gate, one},
      {"nan_between_layers", diff_input, backward, add(nan), one_cell, one},
      {"f16_gradient_accumulator", gradient_accumulator, backward, to_f16},
      {"bf16_gradient_accumulator", gradient_accumulator, backward, to_bf16},
      {"first_layer_skipped", skipped_layer, all<backward, stacked>, {}, first_layer},
      {"first_layer_skipped_if_deep", skipped_layer, all<backward, deep>, {}, first_layer},
      {"step_skipped_if_no_gradient", skipped_step, backward},
      // Across runs.
      {"cached_weights", cached_weights, any},
      {"cached_backward_weights", cached_backward_weights, backward},
      {"cached_bias", cached_bias, any},
      {"state_carried_between_runs", carried_state, any},
      {"cell_carried_between_runs", carried_cell, lstm},
      {"absent_state_zeroed_once", unzeroed_state, stateless},
      {"gradients_cleared_once", uncleared_gradients, all<backward, overwrites>},
  };
  return bugs;
}

}  // namespace test_backend
