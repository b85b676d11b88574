#include "ref/matrix.hpp"

#include <gtest/gtest.h>
#include <omp.h>

#include "ref/random.hpp"

namespace benchrnn::ref {
namespace {

double weight_at(int64_t input, int64_t output) {
  return static_cast<double>(key_of(input, output) % 15) - 7;
}

double value_at(int64_t channel, int lane) {
  return static_cast<double>(key_of(lane, channel, 1) % 9) - 4;
}

// Whole numbers, so that every order of summation gives the same result.
void expect_exact_product(const Matrix& matrix, Flow flow, int64_t terms, int64_t columns,
                          int lanes) {
  const LaneArray input(terms), output(columns);
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int64_t at = 0; at < terms; ++at) input.data()[at][lane] = value_at(at, lane);
    for (int64_t at = 0; at < columns; ++at) output.data()[at][lane] = 1;
  }
  matrix.multiply_add(flow, input.first(terms), output.first(columns), lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    for (int64_t column = 0; column < columns; ++column) {
      double sum = 1;
      for (int64_t term = 0; term < terms; ++term)
        sum += value_at(term, lane) *
               (flow == Flow::forward ? weight_at(term, column) : weight_at(column, term));
      ASSERT_EQ(output.data()[column][lane], sum) << "lane " << lane << ", column " << column;
    }
  }
}

TEST(PlainMatrix, MultipliesInEveryTypeLayoutAndWidth) {
  omp_set_num_threads(3);
  for (uint64_t trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t most = trial % 10 == 0 ? 500 : 70;
    const auto inputs = static_cast<int64_t>(1 + key_of(trial, 0) % most);
    const auto outputs = static_cast<int64_t>(1 + key_of(trial, 1) % most);
    const std::array<Index, 3> layouts{
        {{0, 0, outputs + 1, 1}, {0, 0, 1, inputs}, {0, 0, 2 * outputs, 2}}};
    const Type type = std::array{Type::f32, Type::bf16, Type::f16, Type::s8}[trial % 4];
    std::vector<float> memory(2 * inputs * outputs);
    const View view{reinterpret_cast<std::byte*>(memory.data()),
                    type,
                    4,
                    {1, 1, inputs, outputs},
                    layouts[trial % 3]};
    for (int64_t at = 0; at < inputs * outputs; ++at) {
      view.write({0, 0, at / outputs, at % outputs},
                 std::array{static_cast<float>(weight_at(at / outputs, at % outputs))});
    }
    const PlainMatrix matrix(view, 0);
    const auto lanes = static_cast<int>(1 + key_of(trial, 2) % kLanes);
    expect_exact_product(matrix, Flow::forward, inputs, outputs, lanes);
    expect_exact_product(matrix, Flow::backward, outputs, inputs, lanes);
  }
}

}  // namespace
}  // namespace benchrnn::ref
