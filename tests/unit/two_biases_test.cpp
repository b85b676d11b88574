#include "benchrnn/two_biases.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

#include "ref/simd/convert.hpp"
#include "ref/simd/normal.hpp"

namespace benchrnn {
namespace {

TEST(TwoBiases, AreExactInTheirTypeAndAddUpExactly) {
  for (const benchrnn_type type : {BENCHRNN_F32, BENCHRNN_BF16, BENCHRNN_F16}) {
    const ref::Format& format = format_of(ref::Type(type));
    std::vector<float> biases(1000);
    ref::draw_normal(type, 1, biases);
    round_to(format, biases);
    for (int64_t at = 0; at < std::ssize(biases); ++at) {
      const auto [input, recurrent] = split_bias(biases[at], type, at);
      std::array parts{input, recurrent};
      round_to(format, parts);
      EXPECT_EQ(static_cast<double>(parts[0]) + parts[1], biases[at]);
      EXPECT_NEAR(parts[0], biases[at] / 2, 0.26 * std::abs(biases[at]));
    }
  }
}

TEST(TwoBiases, FollowTheStridesAndLeaveAnLbrCandidateAsItIs) {
  benchrnn_problem problem{};
  problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3] = 3;
  problem.tensors[BENCHRNN_BIAS] = {4, BENCHRNN_F32, 0, {2, 2, 4, 2}, {1000, 100, 10, 2}};
  const std::vector<float> parts =
      split_biases(problem, [](int64_t offset) { return static_cast<float>(offset); });
  ASSERT_EQ(parts.size(), 2 * 2 * 6 * 2);
  // Layer 1, direction 0, channel 1.
  const auto of_gate = [&](int gate) { return parts[(2 * 6 + gate) * 2 + 1]; };
  EXPECT_EQ(of_gate(1) + of_gate(4), 1012);
  EXPECT_GT(of_gate(4), 250);
  EXPECT_EQ(of_gate(2), 1022);
  EXPECT_EQ(of_gate(5), 1032);
}

}  // namespace
}  // namespace benchrnn
