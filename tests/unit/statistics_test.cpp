#include "driver/timing/statistics.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "driver/timing/sampler.hpp"
#include "ref/random.hpp"

namespace benchrnn {
namespace {

// Times with 3% of noise and a long tail.
struct NoisyMachine {
  double draw(double typical) {
    const double time = typical * (1 - 0.03 * std::log(1 - ref::uniform(ref::key_of(++draws))));
    now += time;
    return time;
  }

  std::vector<Timing> time(const std::vector<double>& typicals, const Limits& limits) {
    now = 0;
    std::vector<Subject> subjects(typicals.size());
    for (size_t at = 0; at < typicals.size(); ++at)
      subjects[at] = [&, at] { return draw(typicals[at]); };
    return sample(subjects, limits, [&] { return now; });
  }

  uint64_t draws = 0;
  double now = 0;
};

TEST(Statistics, IntervalIsThatOfTheSignTest) {
  std::vector<double> values(20);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(estimate_median(values, 0.05), (Estimate{10.5, 6, 15, true}));
  EXPECT_EQ(estimate_median(std::span(values).first(5), 0.05), (Estimate{3, 1, 5, false}));
  EXPECT_DOUBLE_EQ(relative_spread(std::vector<double>{9, 10, 12}), 0.1);
}

TEST(Statistics, VerdictNeedsBothCertaintyAndSize) {
  EXPECT_EQ(judge_ratio({1.05, 1.04, 1.06, true}), Change::slower);
  EXPECT_EQ(judge_ratio({0.9, 0.8, 0.95, true}), Change::faster);
  EXPECT_EQ(judge_ratio({1.01, 1.009, 1.011, true}), Change::same);
  EXPECT_EQ(judge_ratio({1.05, 0.99, 1.2, true}), Change::unclear);
  EXPECT_EQ(judge_ratio({2, 2, 2, false}), Change::unclear);
}

TEST(Sampler, StopsEarlyOnceSettled) {
  NoisyMachine machine;
  const Timing timing = machine.time({0.5}, {3000, 0, 0.05})[0];
  EXPECT_TRUE(timing.settled);
  EXPECT_LT(machine.now, 600);
  EXPECT_NEAR(timing.min, 0.5, 0.002);
  EXPECT_NEAR(timing.median, 0.5 * (1 + 0.03 * std::log(2)), 0.004);
}

TEST(Sampler, MarksATimeThatKeepsDriftingAtTheCap) {
  double now = 0;
  const std::array<Subject, 1> drifting{[&] { return now += 1, 3100 - now; }};
  EXPECT_FALSE(sample(drifting, {3000, 0, 0.05}, [&] { return now; })[0].settled);
  EXPECT_NEAR(now, 3000, 10);
}

TEST(Sampler, RunsAFixedNumberOfTimes) {
  for (const int64_t runs : {1, 7, 10'001}) {
    EXPECT_EQ(NoisyMachine().time({1}, {10, runs, 0.05})[0].runs, runs);
  }
}

TEST(Sampler, TellsFivePercentFromNothing) {
  NoisyMachine machine;
  const double risk = risk_per_problem(100);
  for (int problem = 1; problem <= 100; ++problem) {
    const double time = 0.02 * problem * problem / 10;
    for (const auto& [factor, change] : {std::pair{1.0, Change::same}, {1.05, Change::slower}}) {
      const auto pair = machine.time({factor * time, time}, {3000, 0, risk});
      EXPECT_EQ(judge_ratio(estimate_paired_ratio(pair[0].samples, pair[1].samples, risk)), change);
    }
  }
}

}  // namespace
}  // namespace benchrnn
