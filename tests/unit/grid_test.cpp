// Proofs of the reference that rest on no other implementation.
#include <gtest/gtest.h>
#include <omp.h>

#include <cmath>
#include <numeric>

#include "loaded_case.hpp"
#include "ref/sweep.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

// The sum of each result times its given gradient, whose derivatives backward computes.
double loss(const LoadedCase& loaded) {
  const auto outputs = ref::evaluate(ref::Model(loaded.problem, loaded.views));
  double sum = 0;
  for (const Tensor result : {Tensor::dst_layer, Tensor::dst_iter, Tensor::dst_iter_c}) {
    if (!loaded.views[diff(result)]) continue;
    const std::vector<double> weights = values_of(loaded.views[diff(result)]);
    sum += std::inner_product(weights.begin(), weights.end(), outputs[result].begin(), 0.0);
  }
  return sum;
}

double central_difference(const LoadedCase& loaded, const ref::View& view, int64_t element) {
  auto& value = *reinterpret_cast<float*>(
      view.address(view.index_of(element / view.width(), element % view.width())));
  const float original = value, above = original + 0x1p-16F, below = original - 0x1p-16F;
  value = above;
  const double higher = loss(loaded);
  value = below;
  const double lower = loss(loaded);
  value = original;
  return (higher - lower) / (static_cast<double>(above) - below);
}

std::vector<std::string> problems() {
  std::vector<std::string> lines{
      "--alg=VANILLA_AUGRU t3mb2sic3slc2",
      "--alg=LBR_AUGRU t3mb2sic3slc2",
      "--alg=LBR_AUGRU --lengths=ragged t4mb3sic2",
      "--alg=VANILLA_LSTM t1mb2sic2slc3dhc4",
      "--alg=VANILLA_LSTM --with-projection=true t1mb2sic2slc3dhc4dic5",
      "--alg=VANILLA_LSTM --omit=src_iter+dst_iter l2t2mb2sic2",
      "--alg=LBR_GRU --omit=diff_dst_iter --tag=ntc:any:ntc --trivial-strides=false l2t2mb2sic2"};
  for (const std::string cell :
       {"--activation=RELU", "--alpha=0", "--activation=TANH", "--activation=LOGISTIC",
        "--alg=VANILLA_LSTM", "--alg=VANILLA_LSTM --with-peephole=true", "--alg=VANILLA_GRU",
        "--alg=LBR_GRU"}) {
    lines.push_back(cell + " --direction=left2right l2t3mb2sic3");
    lines.push_back(cell + " --direction=right2left t2mb9sic2slc3");
    lines.push_back(cell + " --direction=concat --lengths=ragged l2t3mb3sic2");
    lines.push_back(cell + " --direction=sum l2t2mb2sic2");
    lines.push_back(cell + " --direction=concat --stack=joined --lengths=ragged l3t3mb3sic2slc3");
    lines.push_back(cell + " --direction=sum --stack=joined --omit=bias l2t2mb2sic2slc5");
  }
  lines.emplace_back(
      "--alg=VANILLA_LSTM --with-peephole=true --with-projection=true --direction=concat "
      "l2t3mb2sic2dhc3dic2");
  return lines;
}

class Gradients : public testing::TestWithParam<std::string> {};

TEST_P(Gradients, AreFiniteDifferencesOfForward) {
  omp_set_num_threads(1);
  const LoadedCase loaded("--prop=BWD_DW " + GetParam());
  const auto gradients = ref::evaluate(ref::Model(loaded.problem, loaded.views));
  int compared = 0;
  for (const Tensor tensor : ref::kTensors) {
    if (is_gradient(tensor) || is_output(tensor) || !loaded.views[tensor]) continue;
    for (int64_t at = 0; at < loaded.views[tensor].elements(); ++at, ++compared) {
      ASSERT_NEAR(gradients[diff(tensor)].at(at),
                  central_difference(loaded, loaded.views[tensor], at), 1e-7)
          << name_of(tensor) << " element " << at;
    }
  }
  EXPECT_GT(compared, 20);
}

INSTANTIATE_TEST_SUITE_P(EveryCell, Gradients, testing::ValuesIn(problems()));

TEST(Grid, FactoredWeightsGiveWhatPlainOnesDo) {
  for (const char* line :
       {"--prop=BWD_DW --alg=VANILLA_LSTM --with-projection=true l2t3mb9sic13dhc301dic13",
        "--prop=BWD_DW --alg=VANILLA_GRU --direction=concat --cfg=bf16 t3mb3sic50slc1",
        "--prop=BWD_DW --activation=TANH --cfg=f16 t1mb2sic7slc290dhc2",
        "--alg=VANILLA_GRU --cfg=u8u8u8f32 --scaling=per_oc l2t3mb3sic37",
        "--alg=LBR_GRU --tag=tnc:ldgoi:tnc t2mb2sic26"}) {
    const LoadedCase loaded(line);
    ASSERT_FALSE(loaded.filling.factors[Tensor::weights_iter].empty());
    const auto plain = ref::evaluate(ref::Model(loaded.problem, loaded.views));
    const auto factored =
        ref::evaluate(ref::Model(loaded.problem, loaded.views, loaded.filling.factors));
    for (const Tensor tensor : ref::kTensors) {
      for (size_t at = 0; at < plain[tensor].size(); ++at) {
        ASSERT_NEAR(plain[tensor][at], factored[tensor][at], 1e-12)
            << line << ' ' << name_of(tensor);
      }
    }
  }
}

TEST(Grid, GivesTheSameBitsOnAnyNumberOfThreads) {
  const auto outputs_on = [](int threads) {
    omp_set_num_threads(threads);
    const LoadedCase loaded("--prop=BWD_DW --alg=VANILLA_LSTM --direction=sum l2t5mb45sic24");
    return ref::evaluate(ref::Model(loaded.problem, loaded.views, loaded.filling.factors));
  };
  const auto on_one = outputs_on(1);
  for (const int threads : {2, 3, 8}) EXPECT_TRUE(outputs_on(threads) == on_one) << threads;
}

TEST(Grid, GivesAnLstmStepAsWorkedByHand) {
  const LoadedCase loaded("--alg=VANILLA_LSTM mb1sic1");
  const auto in = [&](Tensor tensor) { return values_of(loaded.views[tensor]); };
  const auto sum = [&](int gate) {
    return in(Tensor::src_layer)[0] * in(Tensor::weights_layer)[gate] +
           in(Tensor::src_iter)[0] * in(Tensor::weights_iter)[gate] + in(Tensor::bias)[gate];
  };
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const double c =
      logistic(sum(1)) * in(Tensor::src_iter_c)[0] + logistic(sum(0)) * std::tanh(sum(2));
  const auto outputs = ref::evaluate(ref::Model(loaded.problem, loaded.views));
  EXPECT_NEAR(outputs[Tensor::dst_iter_c][0], c, 1e-15);
  EXPECT_NEAR(outputs[Tensor::dst_layer][0], logistic(sum(3)) * std::tanh(c), 1e-15);
}

}  // namespace
}  // namespace benchrnn
