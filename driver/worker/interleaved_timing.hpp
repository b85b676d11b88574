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

// The first side's case gives the limits. `risk` is the chance that the ratio's interval misses.
void time_interleaved(std::span<const TimedSide> sides, double risk);

}  // namespace benchrnn
