// One row's exact outputs, and what many draws of that row show of the error they may have.
#pragma once

#include <vector>

#include "driver/check/bounds.hpp"
#include "ref/lanes.hpp"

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

// Two draws in n independent directions have a squared cosine of 1 / n.
struct Alignment {
  double squared_products = 0, squared_norms = 0;
};

// Gathers the rounds of draws of one tensor. Lane 0 is exact.
class NoiseTally {
 public:
  void add_round(const ref::Series& output, int64_t slices);
  // Draws that waver go together by design, and their variance already allows for that.
  [[nodiscard]] RowNoise noise(bool wavers) const;

 private:
  std::vector<double> expected_, squares_;
  std::vector<Alignment> by_slice_;
  Alignment whole_;
  int draws_ = 0;
};

}  // namespace benchrnn
