#include "ref/simd/elementwise.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace benchrnn::ref {
namespace {

TEST(Elementwise, SigmoidsAreRightToAFewRoundoffsOfF64) {
  for (int step = 0; step < 30000; ++step) {
    const double size = 1e-9 * std::pow(1.001, step);  // up to 1e4
    for (const double x : {size, -size}) {
      Lanes logistic = Lanes{} + x, tanh = logistic;
      apply_logistic({&logistic, 1});
      apply_tanh({&tanh, 1});
      const double expected = 1 / (1 + std::exp(-x));
      ASSERT_NEAR(logistic[0], expected, 1e-15 * expected + 1e-80) << x;
      ASSERT_NEAR(tanh[kLanes - 1], std::tanh(x), 1e-15) << x;
    }
  }
}

}  // namespace
}  // namespace benchrnn::ref
