// What each of the eight lanes computes. Batch rows are independent, so a block of them goes
// through all layers and steps by itself.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ref/lanes.hpp"
#include "ref/tensor.hpp"

namespace benchrnn::ref {

// Each lane's row. Idle lanes come last, and have -1.
using Block = std::array<int64_t, kLanes>;

int busy_lanes(const Block& block);
// Every row once, the longest first, so that a block's rows have similar lengths.
std::vector<Block> blocks_of(const Problem& problem);

// Each lane gets the channels from `first_channel` on of its line; zeros for a line below 0.
void gather(const View& view, const std::array<int64_t, kLanes>& lines, int64_t first_channel,
            Channels values);

// A slice is a step of a sequence, or a stacked layer of a state.
void gather_slice(const View& view, int64_t slice, const Block& block, Channels values);

}  // namespace benchrnn::ref
