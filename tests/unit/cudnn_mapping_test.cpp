#include "backends/cudnn/mapping.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <utility>

namespace benchrnn::cudnn {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

benchrnn_problem problem_of(benchrnn_cell cell,
                            benchrnn_direction direction = BENCHRNN_LEFT_TO_RIGHT,
                            int64_t layers = 1) {
  benchrnn_problem problem{};
  problem.cell = cell;
  problem.activation = BENCHRNN_TANH;
  problem.direction = direction;
  problem.layers = layers;
  problem.state_channels = problem.hidden_channels = problem.output_channels = 8;
  problem.tensors[BENCHRNN_SRC_LAYER].rank = 3;
  return problem;
}

// The linear layers of one tensor's gates, in the problem's order of gates.
std::vector<int> linear_layers(const benchrnn_problem& problem, benchrnn_tensor_id tensor,
                               bool of_second_parts = false) {
  std::vector<int> found;
  for (const Parameter& parameter : parameters(problem)) {
    if (parameter.tensor != tensor || parameter.is_second_part != of_second_parts) continue;
    EXPECT_EQ(parameter.gate, std::ssize(found));
    found.push_back(parameter.linear_layer);
  }
  return found;
}

TEST(CudnnMapping, LstmGatesKeepTheirOrder) {
  const benchrnn_problem lstm = problem_of(BENCHRNN_LSTM);
  EXPECT_THAT(linear_layers(lstm, BENCHRNN_WEIGHTS_LAYER), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(linear_layers(lstm, BENCHRNN_WEIGHTS_ITER), ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(linear_layers(lstm, BENCHRNN_WEIGHTS_PROJECTION), ElementsAre());
}

TEST(CudnnMapping, GruSwapsUpdateAndReset) {
  const benchrnn_problem gru = problem_of(BENCHRNN_LBR_GRU);
  EXPECT_THAT(linear_layers(gru, BENCHRNN_WEIGHTS_LAYER), ElementsAre(1, 0, 2));
  EXPECT_THAT(linear_layers(gru, BENCHRNN_WEIGHTS_ITER), ElementsAre(4, 3, 5));
}

TEST(CudnnMapping, EveryBiasIsSplitButTheCandidates) {
  const benchrnn_problem gru = problem_of(BENCHRNN_LBR_GRU), lstm = problem_of(BENCHRNN_LSTM);
  EXPECT_THAT(linear_layers(gru, BENCHRNN_BIAS), ElementsAre(1, 0, 2, 5));
  EXPECT_THAT(linear_layers(gru, BENCHRNN_BIAS, true), ElementsAre(4, 3));
  EXPECT_THAT(linear_layers(lstm, BENCHRNN_BIAS), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(linear_layers(lstm, BENCHRNN_BIAS, true), ElementsAre(4, 5, 6, 7));
}

TEST(CudnnMapping, RecurrentBiasesHaveGradientsOfTheirOwnWhereThereIsRoom) {
  const auto linear_layers_by_gate = [](int gates) {
    benchrnn_problem gru = problem_of(BENCHRNN_LBR_GRU);
    gru.tensors[BENCHRNN_DIFF_BIAS].dims[2] = gates;
    std::vector<int> found(gates, -1);
    for (const Parameter& parameter : parameters(gru)) {
      const auto placed = in_gradient(gru, parameter);
      if (!placed || placed->tensor != BENCHRNN_BIAS) continue;
      EXPECT_EQ(std::exchange(found.at(placed->gate), placed->linear_layer), -1);
    }
    return found;
  };
  EXPECT_THAT(linear_layers_by_gate(6), ElementsAre(1, 0, 2, 4, 3, 5));
  EXPECT_THAT(linear_layers_by_gate(4), ElementsAre(1, 0, 2, 5));
}

TEST(CudnnMapping, AJoinedStackIsOneCall) {
  benchrnn_problem stack = problem_of(BENCHRNN_LSTM, BENCHRNN_CONCAT, 3);
  stack.stack = BENCHRNN_JOINED;
  ASSERT_EQ(compositions(stack).size(), 1);
  EXPECT_EQ(compositions(stack)[0].suffix, "");
  EXPECT_THAT(compositions(stack)[0].calls, ElementsAre(Coverage{0, 2, false}));
}

TEST(CudnnMapping, ProjectionComesLast) {
  benchrnn_problem lstm = problem_of(BENCHRNN_LSTM);
  lstm.tensors[BENCHRNN_WEIGHTS_PROJECTION].rank = 4;
  EXPECT_THAT(linear_layers(lstm, BENCHRNN_WEIGHTS_PROJECTION), ElementsAre(8));
}

TEST(CudnnMapping, MatricesHaveARowForEachOutputInEitherLayout) {
  // 2 layers, 2 directions, 5 inputs, 3 gates, 7 outputs.
  const benchrnn_tensor ldigo{5, BENCHRNN_F32, 0, {2, 2, 5, 3, 7}, {210, 105, 21, 7, 1}};
  const benchrnn_tensor ldgoi{5, BENCHRNN_F32, 0, {2, 2, 5, 3, 7}, {210, 105, 1, 35, 5}};
  const Parameter candidate{BENCHRNN_WEIGHTS_LAYER, 2, 2};
  EXPECT_EQ(place(candidate, ldigo, 1, 1), (Placement{329, 7, 5, 1, 21}));
  EXPECT_EQ(place(candidate, ldgoi, 1, 0), (Placement{280, 7, 5, 5, 1}));

  const benchrnn_tensor projection{4, BENCHRNN_F32, 0, {2, 2, 7, 4}, {56, 28, 4, 1}};
  EXPECT_EQ(place({BENCHRNN_WEIGHTS_PROJECTION, 0, 8}, projection, 0, 1),
            (Placement{28, 4, 7, 1, 4}));
  const benchrnn_tensor bias{4, BENCHRNN_F32, 0, {2, 2, 4, 7}, {56, 28, 7, 1}};
  EXPECT_EQ(place({BENCHRNN_BIAS, 3, 5}, bias, 1, 0), (Placement{77, 1, 7, 0, 1}));
}

TEST(CudnnMapping, EveryWeightIsPlacedOnce) {
  const benchrnn_tensor weights{5, BENCHRNN_F32, 0, {1, 1, 5, 4, 7}, {140, 140, 28, 7, 1}};
  std::multiset<int64_t> offsets;
  for (const Parameter& parameter : parameters(problem_of(BENCHRNN_LSTM))) {
    if (parameter.tensor != BENCHRNN_WEIGHTS_ITER) continue;
    const Placement at = place(parameter, weights, 0, 0);
    for (int64_t index = 0; index < at.outputs * at.inputs; ++index) {
      offsets.insert(at.offset + (index / at.inputs * at.output_stride) +
                     (index % at.inputs * at.input_stride));
    }
  }
  ASSERT_EQ(offsets.size(), 140);
  for (int64_t offset = 0; offset < 140; ++offset) EXPECT_EQ(offsets.count(offset), 1) << offset;
}

TEST(CudnnMapping, DeepDirectionsStayApart) {
  const auto calls = [](benchrnn_direction direction, int64_t layers) {
    return compositions(problem_of(BENCHRNN_LSTM, direction, layers)).front().calls;
  };
  EXPECT_THAT(calls(BENCHRNN_LEFT_TO_RIGHT, 3), ElementsAre(Coverage{0, 1, false}));
  EXPECT_THAT(calls(BENCHRNN_RIGHT_TO_LEFT, 3), ElementsAre(Coverage{0, 1, true}));
  EXPECT_THAT(calls(BENCHRNN_CONCAT, 1), ElementsAre(Coverage{0, 2, false}));
  EXPECT_THAT(calls(BENCHRNN_SUM, 2), ElementsAre(Coverage{0, 1, false}, Coverage{1, 1, true}));
}

TEST(CudnnMapping, CompositionsAreNamed) {
  const auto names = [](benchrnn_direction direction, int64_t layers) {
    std::vector<std::string> all;
    for (const Composition& each : compositions(problem_of(BENCHRNN_LSTM, direction, layers)))
      all.push_back(each.suffix);
    return all;
  };
  EXPECT_THAT(names(BENCHRNN_CONCAT, 1), ElementsAre(""));
  EXPECT_THAT(names(BENCHRNN_RIGHT_TO_LEFT, 1), ElementsAre("+reversed"));
  EXPECT_THAT(names(BENCHRNN_SUM, 2), ElementsAre("+two_stacks+sum", "+one_stack+sum"));
}

TEST(CudnnMapping, LimitsHaveReasons) {
  EXPECT_EQ(missing_feature(problem_of(BENCHRNN_LBR_GRU)), std::nullopt);
  EXPECT_THAT(missing_feature(problem_of(BENCHRNN_GRU)), Optional(HasSubstr("LBR_GRU")));

  benchrnn_problem leaky = problem_of(BENCHRNN_RNN);
  leaky.activation = BENCHRNN_RELU;
  EXPECT_EQ(missing_feature(leaky), std::nullopt);
  leaky.relu_slope = 0.9F;
  EXPECT_THAT(missing_feature(leaky), Optional(HasSubstr("--alpha=0")));

  // cuDNN would silently drop a projection that keeps the size.
  benchrnn_problem square = problem_of(BENCHRNN_LSTM);
  square.tensors[BENCHRNN_WEIGHTS_PROJECTION].rank = 4;
  EXPECT_THAT(missing_feature(square), Optional(HasSubstr("dic below dhc")));

  benchrnn_problem mixed = problem_of(BENCHRNN_LSTM);
  mixed.tensors[BENCHRNN_BIAS].rank = 4;
  EXPECT_EQ(missing_type(mixed), std::nullopt);
  mixed.tensors[BENCHRNN_SRC_LAYER].type = BENCHRNN_BF16;
  EXPECT_THAT(missing_type(mixed), Optional(HasSubstr("one type")));
}

}  // namespace
}  // namespace benchrnn::cudnn
