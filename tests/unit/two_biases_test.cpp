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

}  // namespace
}  // namespace benchrnn
