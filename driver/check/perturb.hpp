// The inner loops of the noisy runs, for each instruction set. Lane 0 is exact.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ref/lanes.hpp"

namespace benchrnn {

using LaneKeys = std::array<uint32_t, ref::kLanes>;

// Adds up to sizes[at] to each other lane of values[at], with either sign. The share that is added
// depends only on the lane's key and on the value, taken to f32's precision.
void perturb(ref::Channels values, std::span<const double> sizes, const LaneKeys& keys);

// The rms distance of each value's other lanes from lane 0.
void measure_sigmas(ref::ConstChannels values, std::span<double> sigmas);

}  // namespace benchrnn
