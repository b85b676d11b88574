// One row for each kind of bug.
#include <limits>

#include "bugs.hpp"
#include "edits.hpp"
#include "gradient_bugs.hpp"
#include "memory_bugs.hpp"
#include "problem_bugs.hpp"

namespace test_backend {
namespace {

bool floating(const Setting& setting) { return !is_integer(setting.target.type); }
bool f32(const Setting& setting) { return setting.target.type == BENCHRNN_F32; }
bool finer_than_bf16(const Setting& setting) {
  return f32(setting) || setting.target.type == BENCHRNN_F16;
}
bool padded(const Setting& setting) { return has_padding(setting.target); }
bool padded_floating(const Setting& setting) { return padded(setting) && floating(setting); }
bool repeatable(const Setting& setting) { return setting.plan.varies_between_runs == 0; }
bool overwrites(const Setting& setting) { return setting.problem.overwrite_gradients != 0; }
bool accumulates(const Setting& setting) { return !overwrites(setting); }
bool ragged(const Setting& setting) { return setting.problem.lengths != nullptr; }
bool linear(const Setting& setting) { return setting.problem.linear != 0; }
bool activated(const Setting& setting) {
  return setting.problem.cell == BENCHRNN_RNN && !linear(setting);
}
bool relu(const Setting& setting) {
  return activated(setting) && setting.problem.activation == BENCHRNN_RELU;
}
bool int8(const Setting& setting) { return is_int8(setting.problem); }
bool per_channel(const Setting& setting) {
  return setting.problem.quantization.weight_scale_count > 1;
}

// oneDNN takes no shift with signed data.
bool shifted(const Setting& setting) {
  return setting.problem.tensors[BENCHRNN_SRC_LAYER].type == BENCHRNN_U8;
}

bool strict_f32(const Setting& setting) {
  return !int8(setting) && precision_of(setting.problem) == Precision::f32;
}

// AUGRU runs left to right only.
bool reversible(const Setting& setting) {
  const benchrnn_problem& problem = setting.problem;
  return problem.steps > 1 && problem.tensors[BENCHRNN_ATTENTION].rank == 0 &&
         (problem.direction == BENCHRNN_LEFT_TO_RIGHT ||
          problem.direction == BENCHRNN_RIGHT_TO_LEFT);
}

}  // namespace

const std::vector<Kind>& all_kinds() {  // NOLINT(readability-function-size): a table
  using namespace edits;
  using namespace gradient_bugs;
  using namespace memory_bugs;
  using namespace problem_bugs;
  using namespace role;
  using enum Access;
  using enum Harm;
  using Limits = std::numeric_limits<float>;
  static const std::vector<Kind> kinds{
      // Wrong indices.
      {"swap_rows", swap_slices('n'), computation, any, "n"},
      {"swap_steps", swap_slices('t'), computation, any, "t"},
      {"swap_gates", swap_slices('g'), computation, any, "g"},
      {"swap_layers", swap_slices('l'), computation, any, "l"},
      {"swap_directions", swap_slices('d'), computation, any, "d"},
      {"swap_channels", swap_slices('c'), computation, any, "c"},
      {"swap_inputs", swap_slices('i'), computation, any, "i"},
      {"stray_row", stray_vector('n'), computation, any, "n"},
      {"stray_step", stray_vector('t'), computation, any, "t"},
      {"stray_gate", stray_vector('g'), computation, any, "g"},
      {"stray_layer", stray_vector('l'), computation, any, "l"},
      {"stray_direction", stray_vector('d'), computation, any, "d"},
      {"reverse_steps", reverse('t'), computation, any, "t"},
      {"transpose_weight_tile", transpose_tile('i', 'c'), computation, any, "ic"},
      {"transpose_data_tile", transpose_tile('n', 'c'), computation, any, "nc"},
      // Missing terms.
      {"drop_last_channel", drop_last('c'), computation, any, "c"},
      {"drop_last_input", drop_last('i'), computation, any, "i"},
      {"drop_last_row", drop_last('n'), computation, any, "n"},
      {"drop_element", drop_element(), computation, any},
      {"drop_tensor", drop_all(), computation, any},
      {"drop_row_share", drop_share("n"), results, parameter_gradient},
      {"drop_step_share", drop_share("t"), results, parameter_gradient},
      {"drop_term_share", drop_share("tn"), results, parameter_gradient},
      // Lower precision.
      {"round_tf32", lower_precision(Precision::tf32), computation, any, "", f32},
      {"round_f16", lower_precision(Precision::f16), computation, any, "", f32},
      {"round_bf16", lower_precision(Precision::bf16), computation, any, "", finer_than_bf16},
      {"round_last_channel", lower_precision_in_last('c', Precision::tf32), results, any, "c", f32},
      {"round_last_row", lower_precision_in_last('n', Precision::tf32), results, any, "n", f32},
      {"flush_small", flush_small(0.001F), results, output, "", floating},
      {"math_tf32", lower_math(BENCHRNN_MATH_TF32), computation, 0, "", strict_f32},
      {"math_f16", lower_math(BENCHRNN_MATH_F16), computation, 0, "", strict_f32},
      {"math_bf16", lower_math(BENCHRNN_MATH_BF16), computation, 0, "", strict_f32},
      {"truncate_states", truncate_states, results, 0, "", shifted},
      // Wrong outputs.
      {"unwritten", leave_element_unwritten(), results, output},
      {"unwritten_last_channel", leave_last_unwritten('c'), results, output, "c"},
      {"unwritten_last_row", leave_last_unwritten('n'), results, output, "n"},
      {"nan", set_element(Limits::quiet_NaN()), results, output, "", floating},
      {"infinity", set_element(Limits::infinity()), results, output, "", floating},
      {"negate", negate_element(), results, output},
      {"off_0.1%", offset_element(0.001F), results, output, "", floating},
      {"off_1%", offset_element(0.01F), results, output},
      {"off_10%", offset_element(0.1F), results, output},
      {"off_100%", offset_element(1), results, output},
      {"off_1_quantum", offset_quanta(1), results, result, "", int8},
      {"off_2_quanta", offset_quanta(2), results, result, "", int8},
      {"pair_off_0.1%", offset_pair(0.001F), results, output, "c", floating},
      {"pair_off_100%", offset_pair(1), results, output, "c"},
      {"scale_0.01%", scale_all(1.0001F), results, output, "", f32},
      {"scale_10%", scale_all(1.1F), results, output},
      {"clamp_negatives", clamp_negatives(), results, output},
      {"clip_largest", clip_largest(), results, output},
      // Accumulation.
      {"overwrite", overwrite(""), results, parameter_gradient, "", accumulates},
      {"overwrite_channel", overwrite("c"), results, parameter_gradient, "c", accumulates},
      {"overwrite_layer", overwrite("l"), results, parameter_gradient, "l", accumulates},
      {"accumulate_twice", accumulate(""), results, parameter_gradient, "", accumulates},
      {"accumulate", accumulate(""), results, parameter_gradient, "", overwrites},
      {"accumulate_channel", accumulate("c"), results, parameter_gradient, "c", overwrites},
      {"add_to_output", accumulate(""), results, result | activation_gradient},
      // The wrong problem.
      {"slope_off_0.001", shift_slope(0.001F), computation, 0, "", relu},
      {"slope_off_0.1", shift_slope(0.1F), computation, 0, "", relu},
      {"wrong_activation", wrong_activation, computation, 0, "", activated},
      {"wrong_linear_scale", scale_linear_gate(1.5F), computation, 0, "", linear},
      {"wrong_direction", wrong_direction, computation, 0, "", reversible},
      {"ignore_lengths", ignore_lengths, computation, 0, "", ragged},
      {"shorten_row", shorten_row, computation, 0, "", ragged},
      {"neighbouring_scale", neighbouring_scale, results, 0, "", per_channel},
      {"first_scale_everywhere", first_scale_everywhere, results, 0, "", per_channel},
      {"wrong_data_shift", wrong_data_shift, results, 0, "", shifted},
      // Memory.
      {"modify_input", modify_input, behaviour, input},
      {"modify_copy", modify_copy, behaviour, input, "", nullptr, Scratch::copy_of_target},
      {"read_before", overrun(read, -1), behaviour, any},
      {"read_after", read_after, behaviour, any},
      {"write_before", overrun(write, -1), behaviour, any},
      {"write_after", overrun(write, 1), behaviour, any},
      {"write_far_before", overrun(write, -100), behaviour, output},
      {"write_far_after", overrun(write, 100), behaviour, output},
      {"write_padding", write_padding, behaviour, any, "", padded},
      {"read_padding", read_padding(), computation, input, "", padded},
      {"padding_times_zero", multiply_padding_by_zero(), computation, input, "", padded_floating},
      {"scratch_read_before", overrun(read, -1), behaviour, 0, "", nullptr, Scratch::plain},
      {"scratch_read_after", overrun(read, 1), behaviour, 0, "", nullptr, Scratch::plain},
      {"scratch_write_before", overrun(write, -1), behaviour, 0, "", nullptr, Scratch::plain},
      {"scratch_write_after", overrun(write, 1), behaviour, 0, "", nullptr, Scratch::plain},
      {"scratch_not_zeroed", add_scratch, behaviour, output, "", floating, Scratch::plain},
      {"vary_between_runs", vary_between_runs, behaviour, output, "", repeatable},
  };
  return kinds;
}

}  // namespace test_backend
