#include "ref/problem.hpp"

#include "ref/cells/cell.hpp"

namespace benchrnn::ref {

int64_t Problem::gates() const { return cell_of(cell).gates; }

int64_t Problem::bias_gates() const { return cell_of(cell).bias_gates; }

bool Problem::has_attention() const { return cell_of(cell).has_attention; }

double Problem::operations() const {
  const double per_channel =
      static_cast<double>(gates()) * static_cast<double>(state_channels + input_channels) +
      (projection ? static_cast<double>(output_channels) : 0.0);
  const double cells = static_cast<double>(stacked_layers()) * static_cast<double>(steps);
  return (is_backward() ? 4 : 2) * cells * static_cast<double>(batch) *
         static_cast<double>(hidden_channels) * per_channel;
}

std::string_view Problem::inconsistency() const {
  if (peephole && cell != CellKind::lstm) return "peephole needs an LSTM";
  if (projection && cell != CellKind::lstm) return "projection needs an LSTM";
  if (!projection && output_channels != hidden_channels) return "dic != dhc needs a projection";
  if (layers > 1 && input_channels != output_channels) return "l>1 needs slc == dic";
  if (state_channels != output_channels) {
    if (steps > 1) return "t>1 needs sic == dic";
    if (cell_of(cell).blends_state) return "a GRU needs sic == dic";
  }
  if (has_attention() && layers > 1) return "AUGRU needs l == 1";
  if (has_attention() && direction != Direction::left_to_right) return "AUGRU needs left2right";
  return {};
}

}  // namespace benchrnn::ref
