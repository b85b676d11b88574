#include "ref/problem.hpp"

#include <algorithm>

#include "ref/cells/cell.hpp"

namespace benchrnn::ref {

int64_t Problem::gates() const { return cell_of(cell).gates; }

int64_t Problem::bias_gates() const { return cell_of(cell).bias_gates; }

bool Problem::has_attention() const { return cell_of(cell).has_attention; }

bool Problem::has_cell_state() const { return cell_of(cell).has_cell_state; }

Layer Problem::layer(int64_t index) const {
  const bool reads_both = index > 0 && stack == Stack::joined;
  return {reads_both ? combined_channels() : input_channels, state_channels, hidden_channels,
          output_channels};
}

int64_t Problem::widest_input() const {
  return std::max(input_channels, layer(layers - 1).input_channels);
}

bool Problem::is_joined() const {
  return stack == Stack::joined && layers > 1 &&
         (directions() == 2 || input_channels != output_channels);
}

Function Problem::function(int64_t direction, int role) const {
  if (!functions.empty()) {
    return functions[(direction * cell_of(cell).roles + role) % functions.size()];
  }
  if (cell != CellKind::rnn) return {role == 0 ? FunctionKind::sigmoid : FunctionKind::tanh};
  if (activation == Activation::relu) return {FunctionKind::leaky_relu, relu_slope};
  return {activation == Activation::logistic ? FunctionKind::sigmoid : FunctionKind::tanh};
}

bool Problem::is_bounded() const {
  return !has_relu() && std::ranges::all_of(functions, &Function::is_bounded);
}

double Problem::operations() const {
  const auto upper_inputs = static_cast<double>(layer(1).input_channels);
  const double mean_inputs = upper_inputs + (static_cast<double>(input_channels) - upper_inputs) /
                                                static_cast<double>(layers);
  const double per_channel =
      static_cast<double>(gates()) * (static_cast<double>(state_channels) + mean_inputs) +
      (projection ? static_cast<double>(output_channels) : 0.0);
  const double cells = static_cast<double>(stacked_layers()) * static_cast<double>(steps);
  return (is_backward() ? 4 : 2) * cells * static_cast<double>(batch) *
         static_cast<double>(hidden_channels) * per_channel;
}

std::string_view Problem::inconsistency() const {
  if (peephole && !has_cell_state()) return "peephole needs an LSTM";
  if (projection && !has_cell_state()) return "projection needs an LSTM";
  if (!projection && output_channels != hidden_channels) return "dic != dhc needs a projection";
  if (layers > 1 && stack == Stack::apart && input_channels != output_channels)
    return "l>1 needs slc == dic, or --stack=joined";
  if (state_channels != output_channels) {
    if (steps > 1) return "t>1 needs sic == dic";
    if (cell_of(cell).blends_state) return "a GRU needs sic == dic";
  }
  if (has_attention() && layers > 1) return "AUGRU needs l == 1";
  if (has_attention() && direction != Direction::left_to_right) return "AUGRU needs left2right";
  if (purpose != Purpose::inference && cell_of(cell).equations.backward == nullptr)
    return "this cell needs --prop=FWD_I";
  if (clip == 0 && functions.empty()) return {};
  if (purpose != Purpose::inference) return "--clip and --activations need --prop=FWD_I";
  if (linear) return "--skip-nonlinear leaves no place for --clip or --activations";
  const int64_t count = std::ssize(functions), roles = cell_of(cell).roles;
  if (count != 0 && count != roles && count != roles * directions())
    return "--activations needs 1 function for an RNN, 2 for a GRU or 3 for an LSTM, for one "
           "direction or for each";
  return {};
}

}  // namespace benchrnn::ref
