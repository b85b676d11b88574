// The reference computes in real units, while an int8 problem's tensors may hold 8-bit levels.
#pragma once

#include "ref/lanes.hpp"
#include "ref/model.hpp"

namespace benchrnn::ref {

// Turns a source as stored into the real value that a kernel works with.
void enter_real_units(const Model& model, Tensor source, Channels values);

// Turns dst_layer as stored into real values.
void read_real_units(const Model& model, Channels values);

// Turns a real result into what the tensor holds.
void leave_real_units(const Model& model, Tensor result, Channels values);

}  // namespace benchrnn::ref
