#include "driver/run/prescan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ref/random.hpp"

namespace benchrnn {
namespace {

TEST(Sharder, EvensOutCostsThatSpanManyMagnitudes) {
  for (int64_t shards = 1; shards <= 9; ++shards) {
    const auto cost = [&](int64_t index) {
      return std::pow(10, 5 * ref::uniform(ref::key_of(shards, index)) - 4);
    };
    Sharder sharder(shards);
    for (int64_t index = 0; index < 2000; ++index) sharder.preview(index, cost(index));
    std::vector<double> loads(shards);
    for (int64_t index = 0; index < 2000; ++index)
      loads.at(sharder.assign(index, cost(index)) - 1) += cost(index);
    EXPECT_LT(std::ranges::max(loads), 1.001 * std::ranges::min(loads));
  }
}

}  // namespace
}  // namespace benchrnn
