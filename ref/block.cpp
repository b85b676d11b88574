#include "ref/block.hpp"

#include <algorithm>
#include <numeric>

namespace benchrnn::ref {

int busy_lanes(const Block& block) {
  return static_cast<int>(std::ranges::find(block, -1) - block.begin());
}

std::vector<Block> blocks_of(const Problem& problem) {
  std::vector<int64_t> rows(problem.batch);
  std::iota(rows.begin(), rows.end(), 0);
  if (!problem.lengths.empty()) {
    std::ranges::stable_sort(rows, std::greater(),
                             [&](int64_t row) { return problem.length(row); });
  }
  std::vector<Block> blocks((problem.batch - 1) / kLanes + 1);
  blocks.back().fill(-1);
  for (int64_t at = 0; at < problem.batch; ++at) blocks[at / kLanes][at % kLanes] = rows[at];
  return blocks;
}

void gather(const View& view, const std::array<int64_t, kLanes>& lines, int64_t first_channel,
            Channels values) {
  constexpr size_t kChunk = 128;
  static constexpr std::array<double, kChunk> kZeros{};
  std::array<std::array<double, kChunk>, kLanes> read;
  std::array<const double*, kLanes> from{};
  for (size_t first = 0; first < values.size(); first += kChunk) {
    const size_t count = std::min(kChunk, values.size() - first);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!view || lines[lane] < 0) {
        from[lane] = kZeros.data();
      } else if (lane > 0 && lines[lane] == lines[lane - 1]) {
        from[lane] = from[lane - 1];
      } else {
        view.read(lines[lane], first_channel + static_cast<int64_t>(first),
                  std::span(read[lane]).first(count));
        from[lane] = read[lane].data();
      }
    }
    for (size_t at = 0; at < count; ++at) {
      for (int lane = 0; lane < kLanes; ++lane) values[first + at][lane] = from[lane][at];
    }
  }
}

void gather_slice(const View& view, int64_t slice, const Block& block, Channels values) {
  std::array<int64_t, kLanes> lines{};
  for (int lane = 0; lane < kLanes; ++lane) {
    const int64_t row = block[lane];
    lines[lane] = !view || row < 0 ? -1 : slice * view.dims[view.rank - 2] + row;
  }
  gather(view, lines, 0, values);
}

}  // namespace benchrnn::ref
