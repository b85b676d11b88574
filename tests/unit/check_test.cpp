#include "driver/check/check.hpp"

#include <gtest/gtest.h>
#include <omp.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "driver/host/primitive.hpp"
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
                         filling.initial_gradients, c.activation_error);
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
    if (tensor == Tensor::dst_layer) {
      // The reference goes on from the wrong state, so the next step is off too.
      ASSERT_TRUE(findings.mismatches[tensor].first);
      EXPECT_EQ(findings.mismatches[tensor].first.value_or(Offender()).index, index);
      continue;
    }
    EXPECT_EQ(std::ranges::count_if(findings.mismatches, &Mismatch::is_failure), 1)
        << name_of(tensor);
    ASSERT_EQ(findings.mismatches[tensor].count, 1) << name_of(tensor);
    EXPECT_EQ(findings.mismatches[tensor].worst[0].index, index);
    EXPECT_NEAR(findings.mismatches[tensor].worst[0].expected, right, 1e-4);
  }
}

TEST(Check, HoldsTheUnusedRowsOfAJoinedStackToTheirStart) {
  const Executed run("--backend=emulated --prop=BWD_DW --stack=joined l2t3mb2sic4slc9");
  ASSERT_FALSE(run.check().has_failure());
  const ref::Index index{1, 0, 8, 0, 3};
  const Tensor tensor = diff(Tensor::weights_layer);
  *reinterpret_cast<float*>(run.operands.views()[tensor].address(index)) *= 1.0001F;
  const Mismatch mismatch = run.check().mismatches[tensor];
  ASSERT_EQ(mismatch.count, 1);
  EXPECT_EQ(mismatch.worst[0].index, index);
}

TEST(Check, JudgesTheGradientsOfBothBiases) {
  const Executed run("--backend=emulated --prop=BWD_DW --alg=LBR_GRU --flags=O t3mb2sic4");
  const Tensor tensor = diff(Tensor::bias);
  Views views = run.operands.views();
  const std::vector<double> one = values_of(views[tensor]);
  std::vector<float> both;
  for (const int gate : {0, 1, 2, 0, 1, 3})
    both.insert(both.end(), &one[4 * gate], &one[4 * gate + 3] + 1);
  views[tensor] = {
      reinterpret_cast<std::byte*>(both.data()), ref::Type::f32, 4, {1, 1, 6, 4}, {24, 24, 4, 1}};
  const auto wrong = [&] {
    const ref::Model model(run.problem, views, run.filling.factors);
    return check_outputs(model, {}, run.c.activation_error).mismatches[tensor].count;
  };
  ASSERT_EQ(wrong(), 0);
  for (float& value : both) {
    const float right = std::exchange(value, value + 1e-3F);
    EXPECT_EQ(wrong(), 1) << &value - both.data();
    value = right;
  }
}

TEST(Check, GivesARowTheSameBoundBesideAnyOtherRows) {
  omp_set_num_threads(1);
  constexpr int64_t kRow = 9;
  const auto worst_beside = [](const char* line, float scale) {
    Executed run(line);
    const ref::View& source = run.operands.views()[Tensor::src_layer];
    for (int64_t at = 0; at < source.lines(); ++at) {
      if (at % run.problem.batch != kRow)
        *reinterpret_cast<float*>(source.address(source.index_of(at, 0))) *= scale;
    }
    run.primitive.execute(run.operands);
    const ref::View& result = run.operands.views()[Tensor::dst_iter];
    *reinterpret_cast<float*>(result.address({0, 0, kRow, 0})) += 1e-4F;
    const Mismatch mismatch = run.check().mismatches[Tensor::dst_iter];
    EXPECT_EQ(mismatch.count, 1) << line << " beside " << scale;
    return mismatch.worst.empty() ? 0 : mismatch.worst[0].allowed;
  };
  for (const char* line : {"--backend=emulated --alg=LBR_GRU t3mb20sic16",
                           "--backend=emulated --alg=VANILLA_LSTM --fill=random l2t5mb11sic33"}) {
    for (const float scale : {0.0F, 1e-4F, 1e5F})
      EXPECT_EQ(worst_beside(line, scale), worst_beside(line, 1)) << line << " beside " << scale;
  }
}

TEST(Check, ReportsProgressDuringASecondLook) {
  const Executed run("--backend=emulated --alg=LBR_GRU t3mb4sic16");
  *reinterpret_cast<float*>(run.operands.views()[Tensor::dst_iter].data) += 1;
  std::atomic<int> calls = 0;
  check_outputs(ref::Model(run.problem, run.operands.views(), run.filling.factors), {},
                run.c.activation_error, [&] { ++calls; });
  EXPECT_GT(calls, 0);
}

TEST(Check, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Executed run("--backend=emulated --prop=BWD_DW --alg=LBR_GRU --cfg=bf16 l2t4mb37sic70");
  const auto ratio_on = [&](int threads) {
    omp_set_num_threads(threads);
    return run.check().error_ratio();
  };
  EXPECT_GT(ratio_on(1), 0);
  EXPECT_EQ(ratio_on(1), ratio_on(2));
  EXPECT_EQ(ratio_on(1), ratio_on(5));
}

}  // namespace
}  // namespace benchrnn
