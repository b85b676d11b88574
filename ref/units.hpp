// The reference computes in real units, while an int8 problem's tensors may hold 8-bit levels.
#pragma once

#include "ref/lanes.hpp"
#include "ref/model.hpp"

namespace benchrnn::ref {

// How a tensor of states holds a real value: as value * scale + shift.
struct Units {
  double scale = 1, shift = 0;
};
// Of an int8 problem's source or result, were it stored as levels.
Units level_units(const Problem& problem, Tensor tensor);
bool holds_levels(const Model& model, Tensor tensor);

// Turns the tensor's values as stored into real values.
void enter_real_units(const Model& model, Tensor tensor, Channels values);
// Turns a real result into what the tensor holds. It saturates, and does not round.
void leave_real_units(const Model& model, Tensor result, Channels values);

// Both keep real units.
void saturate(const Model& model, Channels values);
void round_to_levels(const Model& model, Channels values);

}  // namespace benchrnn::ref
