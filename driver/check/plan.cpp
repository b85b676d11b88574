#include "driver/check/plan.hpp"

#include <algorithm>
#include <numeric>

namespace benchrnn {

using ref::Block;
using ref::kLanes;

int64_t narrowest_width(const ref::Problem& problem) {
  return std::min({problem.input_channels, problem.state_channels, problem.hidden_channels,
                   problem.output_channels});
}

std::vector<int64_t> Planner::longest_first() const {
  const ref::Problem& problem = model_.problem;
  std::vector<int64_t> rows(problem.batch);
  std::iota(rows.begin(), rows.end(), 0);
  if (!problem.lengths.empty()) {
    std::ranges::stable_sort(rows, std::greater(),
                             [&](int64_t row) { return problem.length(row); });
  }
  return rows;
}

// In f32, ReLU's close calls are few enough to be settled one by one, which loosens nothing.
bool Planner::may_waver() const {
  const ref::Problem& problem = model_.problem;
  return problem.quantization || (problem.has_relu() && model_.is_low_precision());
}

const KinkDecisions& Planner::decisions_of(int64_t row) const {
  static const KinkDecisions none;
  const auto found = decisions_.find(row);
  return found == decisions_.end() ? none : found->second;
}

Block Planner::block_of(std::span<const int64_t> rows) const {
  Block block;
  for (size_t lane = 0; lane < rows.size(); ++lane)
    block[lane] = {.row = rows[lane], .decisions = decisions_of(rows[lane]).likely};
  return block;
}

Block Planner::with_draws(std::span<const int64_t> rows, int first_draw, bool waver) const {
  Block block = block_of(rows);
  const auto count = static_cast<int>(rows.size());
  for (int lane = count; lane < kLanes; ++lane) {
    block[lane] = block[lane % count];
    block[lane].exact_lane = lane % count;
    block[lane].draw = first_draw + lane / count - 1;
    block[lane].wavers = waver;
  }
  return block;
}

std::vector<Block> Planner::first_look() const {
  const std::vector<int64_t> all = longest_first();
  std::span rows(all);
  // The probed rows fill what the other blocks would leave idle, with at least three draws in all.
  // Where lanes are dear, and a slice has channels enough to average over, one draw will do.
  const size_t spare = (rows.size() - 1) % kLanes + 1;
  const bool is_frugal =
      model_.has_plain_weights() && narrowest_width(model_.problem) >= 128 && spare < kLanes;
  const size_t probed =
      std::min(rows.size(), is_frugal || (spare <= kLanes - 3 && spare >= 2) ? spare : kLanes / 2);
  std::vector<Block> blocks{with_draws(rows.first(probed), 1, false)};
  if (is_frugal)
    std::ranges::fill(std::span(blocks[0]).subspan(probed + 2 - probed % 2), ref::Lane());
  for (rows = rows.subspan(probed); !rows.empty();) {
    const size_t count = std::min<size_t>(rows.size(), kLanes);
    blocks.push_back(block_of(rows.first(count)));
    rows = rows.subspan(count);
  }
  return blocks;
}

std::vector<Block> Planner::thorough() const {
  const std::vector<int64_t> rows = longest_first();
  std::vector<Block> blocks;
  for (size_t first = 0; first < rows.size(); first += 2) {
    const size_t count = std::min<size_t>(2, rows.size() - first);
    blocks.push_back(with_draws(std::span(rows).subspan(first, count), 1, may_waver()));
    for (ref::Lane& lane : blocks.back()) {
      if (lane.wavers) lane.decisions = decisions_of(lane.row).sure;
    }
  }
  return blocks;
}

Block Planner::trial(int64_t row, int round, bool follows_decisions) const {
  Block block = with_draws({&row, 1}, 1 + round * (kLanes - 1), may_waver());
  for (ref::Lane& lane : block) {
    if (!follows_decisions) lane.decisions = {};
  }
  return block;
}

}  // namespace benchrnn
