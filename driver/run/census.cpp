#include "driver/run/census.hpp"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "driver/data/user_data.hpp"
#include "driver/options/repro.hpp"
#include "driver/run/interruption.hpp"
#include "driver/worker/cost.hpp"

namespace benchrnn {
namespace {

constexpr double kHeavySeconds = 0.02;

}  // namespace

Sharder::Sharder(int64_t shards) {
  for (int64_t shard = 1; shard <= shards; ++shard) loads_.emplace_back(0, shard);
}

void Sharder::preview(int64_t index, double cost) {
  if (loads_.size() > 1 && cost > kHeavySeconds) heavy_.emplace_back(cost, index);
}

int64_t Sharder::take_lightest(double cost) {
  std::ranges::pop_heap(loads_, std::greater());
  const int64_t shard = loads_.back().second;
  loads_.back().first += cost;
  std::ranges::push_heap(loads_, std::greater());
  return shard;
}

int64_t Sharder::assign(int64_t index, double cost) {
  std::ranges::sort(heavy_, std::greater());
  for (const auto& [weight, which] : std::exchange(heavy_, {}))
    placed_[which] = take_lightest(weight);
  const auto placed = placed_.extract(index);
  return placed ? placed.mapped() : take_lightest(cost);
}

Census take_census(Command& command) {
  const RunSettings& settings = command.settings();
  Census census{Sharder(settings.shard.count), 0, {}};
  uint64_t digest = 0;
  command.for_each_case([&](int64_t index, const Case& c) {
    stop_if_interrupted();
    const double cost = estimated_seconds(c);
    census.cost += cost;
    census.sharder.preview(index, cost);
    if (c.mode != Mode::list && c.invalidity().empty()) check_folders(c);
    if (settings.json_path.empty()) return;
    const std::string line = repro_line(c);
    digest = XXH3_64bits_withSeed(line.data(), line.size(), digest);
  });
  census.digest = fmt::format("{:016x}", digest);
  return census;
}

}  // namespace benchrnn
