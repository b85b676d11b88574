// Deciding how long to time. It knows no clock and no backend, only what its subjects tell it.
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
  double risk;         // of the interval of a ratio
};

// Runs once, and returns the milliseconds.
using Subject = std::function<double()>;
// The milliseconds since timing began, untimed work included.
using Clock = std::function<double()>;

// Times one subject, or two by turns, whose samples are then paired. Where a subject's buffers lie
// changes its time by some percent for as long as they stay, so two subjects are told to `move`
// theirs every so often.
std::vector<Timing> sample(
    std::span<const Subject> subjects, const Limits& limits, const Clock& clock,
    const std::function<void()>& move = [] {});

}  // namespace benchrnn
