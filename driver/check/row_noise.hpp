// One row's exact outputs, and what many draws of that row show of the error they may have.
#pragma once

#include <vector>

#include "driver/check/bounds.hpp"
#include "driver/check/plan.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

// A freedom is the number of independent values that some errors amount to. A recurrence that
// amplifies noise turns it all one way, and its rms is then no steadier than one value.
struct SliceNoise {
  Strength strength;
  double freedom;
};

// Of one tensor.
struct RowNoise {
  std::vector<double> expected, variances;  // by slice, then channel
  std::vector<SliceNoise> slices;
  double freedom = 0;
};

ref::PerTensor<RowNoise> draw_row(const ref::Model& model, const Planner& planner, int64_t row,
                                  ref::Tape& tape);

}  // namespace benchrnn
