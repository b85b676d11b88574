#include "driver/check/check.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <omp.h>

#include "driver/host/primitive.hpp"
#include "driver/options/files.hpp"
#include "loaded_case.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

// A case that a backend has run.
struct Executed {
  explicit Executed(const std::string& line)
      : c(parse_case(line)),
        problem(complete_problem(c)),
        primitive(c, problem, {}),
        operands(primitive.shapes(), 0, {}),
        filling(fill_inputs(c, problem, operands.views())) {
    primitive.execute(operands);
  }

  [[nodiscard]] Findings check() const {
    return check_outputs(ref::Model(problem, operands.views(), filling.factors),
                         filling.initial_gradients);
  }

  Case c;
  ref::Problem problem;
  Primitive primitive;
  Operands operands;
  Filling filling;
};

TEST(Check, NamesTheOneElementThatIsOff) {
  omp_set_num_threads(1);
  // Too large for every element of the gradients to be computed.
  const Executed run("--backend=emulated --prop=BWD_DW --alg=VANILLA_LSTM t8mb20sic200");
  ASSERT_FALSE(run.check().has_failure());
  for (const Tensor tensor : ref::kTensors) {
    const ref::View& view = run.operands.views()[tensor];
    if (!view || !is_output(tensor)) continue;
    double energy = 0;
    for (const double value : values_of(view)) energy += value * value;
    const ref::Index index = view.index_of(view.lines() * 2 / 3, 177);
    auto& value = *reinterpret_cast<float*>(view.address(index));
    const float right = value;
    value += static_cast<float>(1e-3 * std::sqrt(energy / static_cast<double>(view.elements())));
    const Findings findings = run.check();
    value = right;
    EXPECT_EQ(std::ranges::count_if(findings.mismatches, &Mismatch::is_failure), 1)
        << name_of(tensor);
    ASSERT_EQ(findings.mismatches[tensor].count, 1) << name_of(tensor);
    EXPECT_EQ(findings.mismatches[tensor].worst[0].index, index);
    EXPECT_NEAR(findings.mismatches[tensor].worst[0].expected, right, 1e-4);
  }
}

TEST(Check, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Executed run("--backend=emulated --prop=BWD_DW --alg=LBR_GRU --cfg=bf16 l2t4mb37sic70");
  const auto ratio_on = [&](int threads) {
    omp_set_num_threads(threads);
    return run.check().error_ratio;
  };
  EXPECT_GT(ratio_on(1), 0);
  EXPECT_EQ(ratio_on(1), ratio_on(2));
  EXPECT_EQ(ratio_on(1), ratio_on(5));
}

// A reference that saturates its states at 0 agrees with oneDNN 3.13.4 in every s8 case.
TEST(Check, FindsNothingButTheClampInOnednnsS8Lstm) {
  if (!exists(installed_backends() / "onednn.so")) GTEST_SKIP() << "built without oneDNN";
  omp_set_num_threads(1);
  for (const char* config : {"s8s8s8s8", "s8s8s8f32", "f32s8f32s8", "f32s8f32f32"}) {
    for (const char* direction : {"left2right", "right2left", "concat", "sum"}) {
      for (const char* rest :
           {"l8t3mb12sic16", "--scaling=per_oc l1t1mb4sic17slc34dhc68",
            "--with-projection=true --scaling-proj=per_oc l2t3mb7sic17dhc34dic17",
            "t2mb6sic64slc128", "--with-projection=true mb3sic17slc34dhc68dic85"}) {
        const std::string line =
            fmt::format("--alg=VANILLA_LSTM --cfg={} --direction={} {}", config, direction, rest);
        Executed run(line);
        EXPECT_TRUE(run.check().has_failure()) << line;
        run.problem.quantization->lowest_hidden = 0;
        EXPECT_FALSE(run.check().has_failure()) << line;
      }
    }
  }
}

}  // namespace
}  // namespace benchrnn
