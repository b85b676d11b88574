// What is to be computed, apart from types and layouts.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ref/functions.hpp"
#include "ref/number.hpp"

namespace benchrnn::ref {

enum class CellKind : uint8_t { rnn, lstm, gru, lbr_gru, augru, lbr_augru, coupled_lstm };
enum class Activation : uint8_t { relu, tanh, logistic, undefined };
enum class Direction : uint8_t { left_to_right, right_to_left, concat, sum };
enum class Purpose : uint8_t { inference, training, gradients };
// Apart, each direction is a stack of its own. Joined, an upper layer reads both directions.
enum class Stack : uint8_t { apart, joined };

// Its channels are the first layer's.
struct Shape {
  int64_t layers = 1, steps = 1, batch = 2;
  int64_t state_channels = 0, input_channels = 0, hidden_channels = 0, output_channels = 0;

  bool operator==(const Shape&) const = default;
};

struct Layer {
  int64_t input_channels, state_channels, hidden_channels, output_channels;
};

// Each state is left out together with its cell state and their gradients.
struct Omissions {
  bool src_iter = false, dst_iter = false, diff_dst_iter = false, bias = false;

  bool operator==(const Omissions&) const = default;
};

// An 8-bit activation is round(value * scale + shift), and an 8-bit weight is value * its scale.
struct Quantization {
  float scale = 1, shift = 0;
  std::vector<float> weight_scales, projection_scales;  // one, or one for each gate and channel
};

// With Problem::linear, these multiplications stand in for the activations.
inline constexpr std::array<float, 4> kLinearGateScales{0.375F, 0.25F, 0.625F, 0.4375F};
inline constexpr float kLinearCellScale = 0.75F;

struct Problem : Shape {
  CellKind cell = CellKind::rnn;
  Activation activation = Activation::relu;
  float relu_slope = 0.9F;
  Direction direction = Direction::left_to_right;
  Purpose purpose = Purpose::inference;
  bool peephole = false, projection = false, linear = false;
  Omissions omitted;
  Math math = Math::strict;
  // Whether a kernel may round a parameter's gradient to its type after each step.
  bool rounds_gradients_by_step = false;
  std::vector<int32_t> lengths;  // empty: every row has all the steps
  std::optional<Quantization> quantization;
  Stack stack = Stack::apart;
  float clip = 0;  // the bound on the size of each gate's sum; 0 for none
  // Empty for the cell's own. Otherwise one for each role, or for each direction and role.
  std::vector<Function> functions;

  [[nodiscard]] Layer layer(int64_t index) const;
  [[nodiscard]] int64_t widest_input() const;
  // Whether the stack differs from one whose directions stay apart.
  [[nodiscard]] bool is_joined() const;
  // Those of dst_layer.
  [[nodiscard]] int64_t combined_channels() const {
    return (direction == Direction::concat ? 2 : 1) * output_channels;
  }
  // An RNN's ReLU is given as leaky_relu.
  [[nodiscard]] Function function(int64_t direction, int role) const;
  [[nodiscard]] int64_t gates() const;
  [[nodiscard]] int64_t bias_gates() const;
  [[nodiscard]] bool has_attention() const;
  [[nodiscard]] bool has_cell_state() const;
  [[nodiscard]] bool has_relu() const {
    return cell == CellKind::rnn && activation == Activation::relu && !linear && functions.empty();
  }
  // Whether it takes a function that a kernel approximates, such as tanh.
  [[nodiscard]] bool has_activation() const { return !linear && !has_relu(); }
  // Whether every activation stays within -1 and 1.
  [[nodiscard]] bool is_bounded() const;
  [[nodiscard]] bool is_backward() const { return purpose == Purpose::gradients; }
  [[nodiscard]] int64_t directions() const {
    return direction == Direction::concat || direction == Direction::sum ? 2 : 1;
  }
  [[nodiscard]] int64_t stacked_layers() const { return layers * directions(); }
  [[nodiscard]] int64_t length(int64_t row) const { return lengths.empty() ? steps : lengths[row]; }
  // Of one pass's matrix products, as benchdnn counts them.
  [[nodiscard]] double operations() const;
  // The rule that the problem breaks, in the descriptor's terms; empty if it breaks none.
  [[nodiscard]] std::string_view inconsistency() const;
};

}  // namespace benchrnn::ref
