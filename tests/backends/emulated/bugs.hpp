// The bugs that can be planted inside the emulated kernel. Each is a row of the table in bugs.cpp,
// and acts at one hook.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "benchrnn/backend.h"

namespace test_backend {

enum class Hook : uint8_t {
  // Values that a bug edits. After the semicolon is the related value that the edit is also given.
  layer_input,           // what a layer reads at a step; what it read at the step before
  operand,               // the vector of a forward product
  accumulator,           // a forward product's sum, after each term
  tanh,                  // any tanh; its argument
  logistic,              // likewise
  gate,                  // a gate's value
  cell,                  // an LSTM's new cell state; the old one
  squashed_cell,         // tanh(c); c
  peeped_cell,           // what the output gate's peephole sees; the old cell state
  hidden,                // a step's output
  carried_hidden,        // what the next step reads; what this one read
  code,                  // an 8-bit level; the value before rounding and saturation
  saved_gate,            // a gate as backward reads it
  saved_cell,            // the old cell state as backward reads it; the new one
  diff_sum,              // the gradient of a gate's sum
  diff_operand,          // the vector of a backward product
  diff_accumulator,      // a backward product's sum, after each term
  diff_hidden,           // the gradient that passes to the step before
  diff_cell,             // likewise
  diff_input,            // the gradient that passes to the layer below
  gradient_term,         // one step's and row's share of a parameter's gradient
  gradient_accumulator,  // that gradient's sum, after each term
  // Wrong turns that the kernel takes.
  truncation,
  fixed_scale,
  fixed_shift,
  short_index,
  warm_up,
  padded_start,
  other_rows_mask,
  first_rows_attention,
  skipped_layer,
  skipped_step,
  // What outlives a run or a load.
  cached_weights,
  cached_backward_weights,
  cached_bias,
  carried_state,
  carried_cell,
  unzeroed_state,
  uncleared_gradients
};

// Where the kernel is at work. `position` counts the steps in the order that forward takes them.
struct Place {
  int64_t layer = 0, direction = 0, row = 0, position = 0, gate = 0;
};

struct Bug {
  // Whether the bug acts here, given the place that was drawn for it.
  using Scope = bool (*)(const Place& here, const Place& drawn, const benchrnn_problem&);
  enum class Channels : uint8_t { all, drawn, last, tail };  // tail: past the last multiple of 8

  [[nodiscard]] bool spans_runs() const { return hook >= Hook::cached_weights; }

  std::string_view name;
  Hook hook;
  bool (*applies)(const benchrnn_problem&);
  std::function<float(float value, float related)> edit = {};
  Scope scope = nullptr;  // everywhere
  Channels channels = Channels::all;
};

const std::vector<Bug>& all_bugs();

}  // namespace test_backend
