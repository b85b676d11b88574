// Deciding how long to time. The clock and the work are arguments, so tests can supply exact ones.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "driver/model/times.hpp"

namespace benchrnn {

struct Limits {
  double milliseconds;
  int64_t fixed_runs;  // 0: stop when settled
  double risk;         // the chance that a ratio's interval misses
};

// Runs once, and returns the milliseconds.
using Subject = std::function<double()>;
// The milliseconds since timing began, untimed work included.
using Clock = std::function<double()>;

// Times one subject, or two by turns, whose samples are then paired. Buffer addresses affect a time
// by a few percent, so for two subjects `move` is called every so often, to swap their buffers.
std::vector<Timing> sample(
    std::span<const Subject> subjects, const Limits& limits, const Clock& clock,
    const std::function<void()>& move = [] {});

}  // namespace benchrnn
