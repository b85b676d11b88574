#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <omp.h>

#include <cmath>

#include "loaded_case.hpp"
#include "ref/simd/convert.hpp"
#include "ref/simd/normal.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

std::vector<double> inputs_of(std::string_view line) {
  const LoadedCase loaded(line);
  std::vector<double> all;
  for (const Tensor tensor : ref::kTensors) {
    const bool is_filled = !is_output(tensor) || role_of(tensor) == ref::Role::parameter;
    if (!loaded.views[tensor] || !is_filled) continue;
    std::ranges::copy(values_of(loaded.views[tensor]), std::back_inserter(all));
  }
  return all;
}

constexpr std::array kLines{"--prop=BWD_DW --alg=VANILLA_LSTM t9mb40sic23slc1100",
                            "--prop=BWD_DW --cfg=f16 --fill=random l2t3mb5sic37",
                            "--cfg=bf16 --alg=LBR_AUGRU --fill=saturated t3mb5sic37",
                            "--cfg=f32u8f32u8 --alg=VANILLA_GRU t3mb5sic37"};

TEST(Fill, IsTheSameOnAnyThreadsAndInstructionSet) {
  ASSERT_GT(hwy::SupportedAndGeneratedTargets().size(), 1);
  for (const char* line : kLines) {
    omp_set_num_threads(1);
    const std::vector<double> expected = inputs_of(line);
    omp_set_num_threads(3);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      EXPECT_TRUE(inputs_of(line) == expected) << line << " on " << hwy::TargetName(target);
      hwy::SetSupportedTargetsForTest(0);
    }
  }
}

TEST(Fill, DependsOnTheSeedAndNotOnTheLayout) {
  const auto plain = inputs_of("--alg=LBR_GRU t3mb4sic9");
  EXPECT_EQ(inputs_of("--alg=LBR_GRU --tag=ntc:ldgoi:ntc --trivial-strides=false t3mb4sic9"),
            plain);
  EXPECT_NE(inputs_of("--alg=LBR_GRU --seed=1 t3mb4sic9"), plain);
}

TEST(Fill, WeightsAreDenseAndUseEveryBitOfTheirType) {
  for (const auto& [config, bits] : {std::pair{"f32", 24}, {"f16", 11}, {"bf16", 8}}) {
    const LoadedCase loaded(std::string("--alg=VANILLA_LSTM --cfg=") + config + " sic64");
    int using_last_bit = 0;
    for (const double weight : values_of(loaded.views[Tensor::weights_iter])) {
      int exponent = 0;
      ASSERT_NE(weight, 0);
      using_last_bit += std::fmod(std::ldexp(std::frexp(weight, &exponent), bits), 2) != 0 ? 1 : 0;
    }
    EXPECT_GT(using_last_bit, 64 * 256 / 16) << config;
  }
}

TEST(Normal, HasTheMomentsAndTailsOfANormalDistribution) {
  std::vector<float> values(1'000'000);
  ref::draw_normal(12345678987654321, 1, values);
  double mean = 0, second = 0, fourth = 0, neighbours = 0, beyond_three = 0, previous = 0;
  for (const double value : values) {
    mean += value / 1e6;
    second += value * value / 1e6;
    fourth += std::pow(value, 4) / 1e6;
    neighbours += value * std::exchange(previous, value) / 1e6;
    beyond_three += std::abs(value) > 3 ? 1e-6 : 0;
  }
  EXPECT_NEAR(mean, 0, 0.004);
  EXPECT_NEAR(second, 1, 0.006);
  EXPECT_NEAR(fourth, 3, 0.04);
  EXPECT_NEAR(neighbours, 0, 0.004);
  EXPECT_NEAR(beyond_three, 0.0027, 0.0002);
  std::vector<float> fewer(777);
  ref::draw_normal(12345678987654321, 1, fewer);
  EXPECT_TRUE(std::ranges::equal(fewer, std::span(values).first(777)));
}

TEST(Convert, RoundsToNearestEvenWithinTheRange) {
  std::array values{1 + 0x1p-11F, 1 + 0x3p-11F, -0x3p-25F, 0x1p-26F, 1e6F};
  round_to(format_of(ref::Type::f16), values);
  EXPECT_EQ(values, (std::array{1.0F, 1 + 0x1p-9F, -0x1p-23F, 0.0F, 65504.0F}));
}

}  // namespace
}  // namespace benchrnn
