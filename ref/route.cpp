#include "ref/route.hpp"

#include <algorithm>

namespace benchrnn::ref {

Route::Route(const Problem& problem, const Block& block, int64_t direction)
    : problem_(problem),
      block_(block),
      direction_(direction),
      is_reversed_(direction == 1 || problem.direction == Direction::right_to_left) {
  for (int lane = 0; lane < kLanes; ++lane) {
    // An idle lane keeps in step with the first.
    lengths_[lane] = problem.length(block[block[lane] < 0 ? 0 : lane]);
    positions_ = std::max(positions_, lengths_[lane]);
    is_even_ = is_even_ && lengths_[lane] == lengths_[0];
  }
}

bool Route::any_ends_at(int64_t position) const {
  return std::ranges::find(lengths_, position + 1) != lengths_.end();
}

int64_t Route::step(int lane, int64_t position) const {
  return is_reversed_ ? lengths_[lane] - 1 - position : position;
}

void Route::read(const View& sequence, int64_t position, int64_t first_channel,
                 Channels values) const {
  std::array<int64_t, kLanes> lines{};
  for (int lane = 0; lane < kLanes; ++lane) {
    lines[lane] =
        is_active(lane, position) ? step(lane, position) * problem_.batch + block_[lane] : -1;
  }
  gather(sequence, lines, first_channel, values);
}

void Route::read(const Series& sequence, int64_t position, int64_t first_channel,
                 Channels values) const {
  std::ranges::fill(values, Lanes{});
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!is_active(lane, position)) continue;
    const Channels from = sequence[step(lane, position)].subspan(first_channel);
    for (size_t at = 0; at < values.size(); ++at) values[at][lane] = from[at][lane];
  }
}

void Route::add_to(const Series& sequence, int64_t position, int64_t first_channel,
                   ConstChannels values) const {
  if (is_even_) {
    const Channels to = sequence[step(0, position)].subspan(first_channel);
    for (size_t at = 0; at < values.size(); ++at) to[at] += values[at];
    return;
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    if (position >= lengths_[lane]) continue;
    const Channels to = sequence[step(lane, position)].subspan(first_channel);
    for (size_t at = 0; at < values.size(); ++at) to[at][lane] += values[at][lane];
  }
}

void Route::add_at_end(int64_t position, ConstChannels from, Channels to) const {
  Lanes ending{};
  for (int lane = 0; lane < kLanes; ++lane) ending[lane] = lengths_[lane] == position + 1 ? 1 : 0;
  for (size_t at = 0; at < to.size(); ++at) to[at] += ending * from[at];
}

}  // namespace benchrnn::ref
