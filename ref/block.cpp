#include "ref/block.hpp"

#include <algorithm>

namespace benchrnn::ref {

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
    const int64_t row = block[lane].row;
    lines[lane] = !view || row < 0 ? -1 : slice * view.dims[view.rank - 2] + row;
  }
  gather(view, lines, 0, values);
}

}  // namespace benchrnn::ref
