#include "driver/run/simplify.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "driver/options/case_options.hpp"
#include "driver/options/descriptor.hpp"
#include "ref/cells/cell.hpp"

namespace benchrnn {
namespace {

// Sets an option to a simpler value. A step to another cell, type or activation has controls.
struct Step {
  std::string_view option, simpler;
  const char* from = "*";     // a glob of the values that it applies to
  std::string_view controls;  // the values to try as Simplification::controls, with commas
};

constexpr auto kSteps = std::to_array<Step>({
    {"onnx-node", ""},
    {"direction", "left2right"},
    {"direction", "right2left", "[cs]*"},
    {"direction", "concat", "sum"},
    {"stack", "apart"},
    {"clip", "0"},
    {"activations", "default"},
    {"with-projection", "false"},
    {"with-peephole", "false"},
    {"attr-fpmath", "strict"},
    {"attr-scratchpad", "library"},
    {"attr-deterministic", "false"},
    {"fill", "factored"},
    {"loss-scale", "1"},
    {"lengths", "equal"},
    {"skip-nonlinear", "false"},
    {"scaling", "common"},
    {"scaling-proj", "common"},
    {"flags", ""},
    {"omit", "none"},
    {"omit", "bias", "*+bias"},
    {"omit", "src_iter", "src_iter+*"},
    {"omit", "dst_iter", "*+dst_iter*"},
    {"omit", "dst_iter", "dst_iter+*"},
    {"omit", "diff_dst_iter", "*diff_dst_iter*"},
    {"trivial-strides", "true"},
    {"pad", "none"},
    {"pad", "src", "src+*"},
    {"pad", "dst", "*dst*"},
    {"pad", "states", "*states*"},
    {"pad", "gradients", "*+gradients"},
    {"tag", "any:any:any"},
    {"prop", "FWD_I"},
    {"prop", "FWD_D", "BWD_DW"},
    {"cfg", "f32", "*", "f16,bf16,u8u8u8u8"},
    {"cfg", "u8u8u8u8", "*u8*"},
    {"cfg", "s8s8s8s8", "*s8*"},
    {"cfg", "bf16", "bf16f32"},
    {"cfg", "f16", "f16f32"},
    {"alg", "VANILLA_RNN", "*", "VANILLA_LSTM,LBR_GRU,VANILLA_GRU"},
    {"alg", "VANILLA_LSTM", "COUPLED_LSTM"},
    {"alg", "VANILLA_GRU", "*GRU", "LBR_GRU,LBR_AUGRU,VANILLA_AUGRU"},
    {"alg", "LBR_GRU", "LBR_AUGRU"},
    {"alg", "VANILLA_AUGRU", "LBR_AUGRU"},
    {"activation", "RELU", "*", "TANH,LOGISTIC"},
    {"alpha", "0.9"},
    {"seed", "0"},
});

bool is_valid(const Case& c) { return c.invalidity().empty() && !c.lacks_activation(); }

std::vector<Case> controls_of(const Case& c, const Step& step, const Field<Case>& field) {
  std::vector<Case> controls;
  for (const std::string_view value : split(step.controls, ',')) {
    if (value.empty() || value == field.write(c)) continue;
    field.read(controls.emplace_back(c), value);
    if (!is_valid(controls.back())) controls.pop_back();
  }
  return controls;
}

// Tries one direction's functions for both. Then tries, for each function, the cell's usual one and
// the default alpha and beta.
void add_function_steps(const Case& c, std::vector<Simplification>& cases) {
  const std::vector<ref::Function>& functions = c.problem.functions;
  const auto with = [&](const std::vector<ref::Function>& others) {
    if (others != functions) cases.emplace_back(c).simpler.problem.functions = others;
  };
  const int roles = ref::cell_of(c.problem.cell).roles;
  if (std::ssize(functions) > roles) {
    with({functions.begin(), functions.begin() + roles});
    with({functions.begin() + roles, functions.end()});
  }
  ref::Problem plain = c.problem;
  plain.functions.clear();
  plain.activation = ref::Activation::tanh;
  for (int at = 0; at < std::ssize(functions); ++at) {
    std::vector<ref::Function> others = functions;
    others[at] = plain.function(0, at % roles);
    with(others);
    others[at] = {functions[at].kind, functions[at].facts().alpha, functions[at].facts().beta};
    with(others);
  }
}

void add_option_steps(const Case& c, std::vector<Simplification>& cases) {
  if (c.gradient_tags) cases.emplace_back(c).simpler.gradient_tags.reset();
  if (!c.trivial_strides) {
    Case& same = cases.emplace_back(c).simpler;
    same.trivial_strides = true;
    same.padding = {true, true, true, c.padding.gradients};
  }
  for (const Step& step : kSteps) {
    const Field<Case>& field = find_case_option(step.option)->field;
    const std::string current = field.write(c);
    if (current != step.simpler && fnmatch(step.from, current.c_str(), 0) == 0) {
      field.read(cases.emplace_back(c, controls_of(c, step, field)).simpler, step.simpler);
    }
  }
  add_function_steps(c, cases);
  for (const auto part : {&Tags::source, &Tags::weights, &Tags::destination}) {
    if (c.tags.*part != Tag::any) cases.emplace_back(c).simpler.tags.*part = Tag::any;
  }
}

// Channels that the problem ties together shrink together.
void add_capped(const Case& c, std::span<const Dimension> dimensions, int64_t cap,
                std::vector<Simplification>& cases) {
  Case smaller = c;
  for (const Dimension& dimension : dimensions) {
    int64_t& size = smaller.problem.*dimension.size;
    size = std::min(size, cap);
  }
  if (static_cast<const ref::Shape&>(smaller.problem) != c.problem) cases.emplace_back(smaller);
}

void add_shape_steps(const Case& c, std::span<const Dimension> dimensions,
                     std::vector<Simplification>& cases) {
  int64_t largest = 0;
  for (const Dimension& dimension : dimensions)
    largest = std::max(largest, c.problem.*dimension.size);
  for (int64_t cap = 1; cap < largest; cap *= 2) add_capped(c, dimensions, cap, cases);
  for (int64_t cut = largest / 4; cut > 1; cut /= 2)
    add_capped(c, dimensions, largest - cut, cases);
  if (largest > 1) add_capped(c, dimensions, largest - 1, cases);
}

}  // namespace

std::vector<Simplification> simplifications(const Case& c) {
  const std::span<const Dimension> all = kDimensions, channels = all.subspan(3);
  std::vector<Simplification> cases;
  // A user's files fix the shape.
  const bool may_reshape = c.data_directory.empty();
  if (may_reshape) {
    for (const int64_t cap : {2, 4}) add_capped(c, all, cap, cases);
  }
  add_option_steps(c, cases);
  if (may_reshape) {
    for (size_t at = 0; at < 3; ++at) add_shape_steps(c, all.subspan(at, 1), cases);
    add_shape_steps(c, channels, cases);
    const std::array recurrent{channels[0], channels[2], channels[3]};
    add_shape_steps(c, recurrent, cases);
    for (size_t at = 0; at < channels.size(); ++at)
      add_shape_steps(c, channels.subspan(at, 1), cases);
  }
  if (may_reshape && c.problem.projection) {
    ref::Problem& plain = cases.emplace_back(c).simpler.problem;
    plain.projection = false;
    plain.hidden_channels = plain.output_channels;
  }
  std::erase_if(cases, [](const Simplification& step) { return !is_valid(step.simpler); });
  return cases;
}

}  // namespace benchrnn
