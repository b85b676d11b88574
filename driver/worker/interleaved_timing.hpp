// Timing one primitive, or two by turns.
#pragma once

#include <span>

#include "driver/model/result.hpp"
#include "driver/timing/timed_primitive.hpp"

namespace benchrnn {

struct TimedSide {
  const Case& c;
  const ref::Problem& problem;
  Primitive& primitive;
  TimedPrimitive& timed;
  Measurement& measured;  // gets the times and the sizes
};

// Under the first one's limits. `risk` is that of the ratio's interval.
void time_interleaved(std::span<const TimedSide> sides, double risk);

}  // namespace benchrnn
