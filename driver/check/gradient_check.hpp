// Compares the parameters' gradients with the reference's sketch of them.
#pragma once

#include <vector>

#include "driver/check/bounds.hpp"
#include "driver/check/findings.hpp"
#include "driver/data/initial_gradient.hpp"
#include "ref/gradient_sums.hpp"

namespace benchrnn {

// A sketched column that is far enough off for its channels to be computed one by one.
struct SuspectColumn {
  double ratio;
  int64_t stacked_layer;
  int series;
  int64_t column;
};

struct GradientFindings {
  Findings findings;
  std::vector<SuspectColumn> suspects;
  ref::PerTensor<Strength> strengths{};
};

// `probed_share` is the share of the steps, over all rows, that had draws.
GradientFindings check_gradients(const ref::Model& model, const ref::GradientSums& sums,
                                 const InitialGradients& initial, double probed_share);

}  // namespace benchrnn
