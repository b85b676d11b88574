#include "driver/options/random_case.hpp"

#include <algorithm>

#include "driver/model/usage_error.hpp"
#include "ref/cells/cell.hpp"
#include "ref/random.hpp"

namespace benchrnn {
namespace {

using ref::CellKind;

constexpr int kAttempts = 200;
constexpr double kMostOperations = 6e7;

class Generator {
 public:
  Generator(const Settings& settings, uint64_t key) : settings_(settings), key_(key) {}

  Case next() {
    c_ = Case();
    for (const CaseOption& option : case_options()) {
      const size_t items = settings_.items(option).size();
      if (items > 0) settings_.apply(option, below(items), c_);
    }
    draw_cell();
    draw_types();
    draw_functions();
    draw_layouts();
    draw_shape();
    draw_loss_scale();
    return c_;
  }

 private:
  size_t below(size_t count) { return ref::scramble(++key_) % count; }

  int64_t one_of(std::initializer_list<int64_t> values) {
    return values.begin()[below(values.size())];
  }

  // Sets the option to one of the values, unless the user has set it.
  void draw(std::string_view name, const Names& values) {
    const CaseOption& option = *find_case_option(name);
    const std::string_view value = values[below(values.size())];
    if (settings_.items(option).empty()) option.field.read(c_, value);
  }

  void draw_cell() {
    const ref::Problem& problem = c_.problem;
    if (c_.config->is_int8()) {
      draw("alg", {"VANILLA_LSTM", "VANILLA_LSTM", "VANILLA_GRU"});
    } else {
      draw("alg", {"VANILLA_RNN", "VANILLA_RNN", "VANILLA_RNN", "VANILLA_LSTM", "VANILLA_LSTM",
                   "VANILLA_LSTM", "VANILLA_LSTM", "VANILLA_GRU", "VANILLA_GRU", "LBR_GRU",
                   "LBR_GRU", "VANILLA_AUGRU", "LBR_AUGRU", "COUPLED_LSTM"});
      if (ref::cell_of(problem.cell).equations.backward != nullptr)
        draw("prop", {"FWD_I", "FWD_I", "FWD_D", "BWD_DW", "BWD_DW", "BWD_DW"});
    }
    if (problem.cell == CellKind::rnn) draw("activation", {"RELU", "TANH", "LOGISTIC"});
    if (problem.has_relu()) draw("alpha", {"0", "0", "0.9", "0.25"});
    if (problem.has_cell_state()) {
      draw("with-peephole", {"false", "false", "false", "true"});
      draw("with-projection", {"false", "false", "false", "true"});
    }
    if (!problem.has_attention()) {
      draw("direction", {"left2right", "left2right", "right2left", "concat", "sum"});
    }
    const Names states{"none",
                       "none",
                       "none",
                       "src_iter",
                       "dst_iter",
                       "src_iter+dst_iter",
                       problem.is_backward() ? "diff_dst_iter" : "none"};
    draw("omit", {std::string(states[below(states.size())]) + (below(10) == 0 ? "+bias" : "")});
    if (problem.is_backward() && c_.mode != Mode::bitwise) draw("flags", {"", "O"});
    if (below(is_on_gpu() ? 3 : 8) == 0) draw("lengths", {"ragged"});
  }

  void draw_types() {
    const ref::Problem& problem = c_.problem;
    const bool may_quantize = problem.purpose == ref::Purpose::inference &&
                              (problem.cell == CellKind::lstm || problem.cell == CellKind::gru);
    if (may_quantize && below(2) == 0) {
      draw("cfg",
           {"u8u8u8u8", "u8u8u8u8", "u8u8u8f32", "u8u8u8f32", "f32u8f32u8", "f32u8f32u8",
            "f32u8f32f32", "f32u8f32f32", "s8s8s8s8", "s8s8s8f32", "f32s8f32s8", "f32s8f32f32"});
    } else if (below(is_on_gpu() ? 2 : 8) == 0) {
      draw("cfg", {"bf16", "bf16", "f16", "f16", "bf16f32", "f16f32"});
    }
    if (c_.config->is_int8()) {
      draw("scaling", {"common", "per_oc"});
      if (problem.projection) draw("scaling-proj", {"common", "per_oc"});
    } else if (c_.config == kConfigs.data() && below(8) == 0) {
      draw("attr-fpmath", {"tf32", "tf32", "bf16", "f16"});
    }
    if (below(8) == 0) draw("fill", {"random", "saturated"});
    if (below(4) == 0) draw("attr-scratchpad", {"user"});
  }

  // Gates mostly keep a function that suits them.
  std::string some_function(bool is_of_gate) {
    constexpr std::array kOfGates{"sigmoid", "hard_sigmoid", "hard_sigmoid:0.25:0.4"};
    constexpr std::array kOfAny{"tanh",
                                "tanh",
                                "relu",
                                "relu",
                                "sigmoid",
                                "affine:0.5:0.125",
                                "leaky_relu",
                                "leaky_relu:0.25",
                                "thresholded_relu",
                                "thresholded_relu:0.25",
                                "scaled_tanh:0.75:1.5",
                                "hard_sigmoid",
                                "elu",
                                "elu:0.5",
                                "softsign",
                                "softplus"};
    if (is_of_gate && below(4) != 0) return kOfGates[below(kOfGates.size())];
    const std::string name = kOfAny[below(kOfAny.size())];
    // thresholded_relu jumps. Below f32, many sums lie too near that jump to be judged.
    return name.starts_with("thresholded") && !is_strict_f32() ? "relu" : name;
  }

  void draw_functions() {
    const ref::Problem& problem = c_.problem;
    if (problem.purpose != ref::Purpose::inference || c_.config->is_int8() || problem.linear)
      return;
    if (below(8) == 0) draw("clip", {"0.5", "1", "3"});
    if (below(6) != 0) return;
    const int roles = ref::cell_of(problem.cell).roles;
    const int64_t count = roles * (below(4) == 0 ? 1 : problem.directions());
    std::string list;
    for (int64_t at = 0; at < count; ++at)
      list += (at == 0 ? "" : "+") + some_function(roles > 1 && at % roles == 0);
    draw("activations", {list});
  }

  void draw_layouts() {
    // Few kernels take int8 in any but the plainest layout.
    if (c_.config->is_int8() && below(8) != 0) return;
    draw("tag", {"any", "tnc:any:tnc", "tnc:any:tnc", "ntc:any:ntc", "ntc:any:tnc", "tnc:any:ntc",
                 "tnc:ldigo:tnc"});
    if (below(3) == 0) {
      draw("pad", {"src", "dst", "states", "src+dst+states",
                   c_.problem.is_backward() ? "src+dst+states+gradients" : "src+dst"});
    }
    if (c_.problem.is_backward() && below(4) == 0) {
      draw("diff-tag", {"tnc:tnc", "tnc:ntc", "ntc:tnc", "ntc:ntc"});
    }
  }

  // Sizes of 1, and either side of a vector or a block.
  int64_t channels() {
    if (below(4) == 0) return 1 + static_cast<int64_t>(below(40));
    return one_of({2, 2, 4, 8, 8, 16, 16, 32, 32, 48, 64, 64, 96, 128, 256}) +
           one_of({-1, 0, 0, 1});
  }

  // Now and then a problem is long, deep, or past 65,536 steps times rows. It is then narrow.
  void stretch(ref::Shape& shape) {
    const size_t kind = below(200);
    if (kind >= 10) return;
    shape.hidden_channels = one_of({4, 8, 13, 16});
    shape.batch = one_of({1, 2, 3});
    if (kind == 0) {
      shape = {.steps = one_of({2, 33, 257}), .hidden_channels = one_of({1, 2, 4})};
      shape.batch = 66000 / shape.steps + 1;
    } else if (kind <= 4 && !c_.problem.has_attention() && is_strict_f32()) {
      // Below f32, the gradient would underflow on its way down so deep a stack.
      shape.layers = one_of({12, 33, 40});
    } else {
      shape.steps = one_of({65, 129, 300, 600});
    }
  }

  void draw_shape() {
    const ref::Problem& problem = c_.problem;
    ref::Shape shape;
    shape.layers = problem.has_attention() ? 1 : one_of({1, 1, 1, 1, 2, 2, 3, 5});
    shape.steps = one_of({1, 1, 2, 2, 3, 3, 4, 5, 7, 12, 33});
    shape.batch = one_of({1, 1, 2, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 100, 129});
    shape.hidden_channels = channels();
    stretch(shape);
    shape.output_channels = problem.projection ? channels() : shape.hidden_channels;
    set_shape(c_, shape);
    const bool ties_state = problem.steps > 1 || ref::cell_of(problem.cell).blends_state;
    shape.state_channels = ties_state || below(2) == 0 ? shape.output_channels : channels();
    if (problem.layers > 1) draw("stack", {"apart", "joined"});
    const bool ties_input = problem.layers > 1 && problem.stack == ref::Stack::apart;
    shape.input_channels = ties_input || below(2) == 0 ? shape.output_channels : channels();
    set_shape(c_, shape);
  }

  // It takes no number from the stream, so that it does not change the rest of the problem.
  void draw_loss_scale() {
    const bool has_range = c_.config->src_layer != ref::Type::f16 && !may_round_to_f16();
    const bool is_set = !settings_.items(*find_case_option("loss-scale")).empty();
    if (c_.problem.is_backward() && has_range && !is_set && ref::scramble(~key_) % 8 == 0)
      c_.loss_scale = 65536;
  }

  [[nodiscard]] bool may_round_to_f16() const {
    return c_.problem.math == ref::Math::f16 || c_.problem.math == ref::Math::any;
  }
  [[nodiscard]] bool is_strict_f32() const {
    return c_.config == kConfigs.data() && c_.problem.math == ref::Math::strict;
  }
  [[nodiscard]] bool is_on_gpu() const { return c_.device().is_gpu; }

  const Settings& settings_;
  uint64_t key_;
  Case c_;
};

}  // namespace

Case random_case(const Settings& settings, int64_t number) {
  Generator generator(settings, ref::key_of(settings.first_case().seed, number));
  std::string_view reason;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Case c = generator.next();
    reason = c.invalidity();
    // Overrides may leave no small problem to draw.
    const bool is_small = c.problem.operations() <= kMostOperations || attempt > kAttempts / 2;
    if (reason.empty() && is_small) return c;
  }
  throw UsageError(fmt::format("the options in force leave no valid problem: {}", reason));
}

}  // namespace benchrnn
