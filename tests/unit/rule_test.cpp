#include "driver/check/rule.hpp"

#include <gtest/gtest.h>

#include <array>

namespace benchrnn {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Row {
  const char* meaning;
  Record record;
  Outcome outcome;
};

TEST(Rule, DecidesEachKindOfRecord) {
  using enum Outcome;
  // Error, bound and signal, at a resolution of a half.
  const auto rows = std::to_array<Row>({
      {"within a tight bound", {0.001, 0.01, 1}, passed},
      {"on the bound", {0.01, 0.01, 1}, passed},
      {"over a tight bound", {0.011, 0.01, 1}, failed},
      {"within the widest bound that counts", {0.4, 0.5, 1}, passed},
      {"within a wider one", {0.4, 0.51, 1}, unjudged},
      {"close, though the bound is wide", {0.125, 3, 1}, passed},
      {"not close enough for a wide bound", {0.13, 3, 1}, unjudged},
      {"over a wide bound", {3.1, 3, 1}, failed},
      {"an exact zero", {0, 0, 0}, passed},
      {"not quite an exact zero", {1e-30, 0, 0}, failed},
      {"noise with no signal", {1e-7, 1e-6, 0}, unjudged},
      {"NaN", {kNan, 0.01, 1}, failed},
      {"infinity", {kInfinity, 0.01, 1}, failed},
      {"far off in chaos", {1e6, kInfinity, 1}, unjudged},
      {"NaN in chaos", {kNan, kInfinity, 1}, failed},
      {"infinity in chaos", {kInfinity, kInfinity, 1}, failed},
      {"NaN where a correct kernel may overflow", {kNan, kNan, 1}, unjudged},
      {"infinity there", {kInfinity, kNan, 1}, unjudged},
      {"far off there", {5, kNan, 1}, unjudged},
      {"close there", {0.01, kNan, 1}, passed},
  });
  for (const Row& row : rows) EXPECT_EQ(judge(row.record, 0.5), row.outcome) << row.meaning;
}

TEST(Rule, JudgesLessAtAFinerResolution) {
  EXPECT_EQ(judge({0.05, 0.1, 1}, 0.5), Outcome::passed);
  EXPECT_EQ(judge({0.05, 0.1, 1}, 1.0 / 16), Outcome::unjudged);
}

}  // namespace
}  // namespace benchrnn
