// ReLU's derivative jumps at 0, so a kernel that sees an input on the other side of 0 is right to
// give quite different gradients. Those gradients show which side it took.
#pragma once

#include <vector>

#include "driver/check/follower.hpp"
#include "driver/check/noise_model.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

// Flips one kink at a time, for as long as that brings the row nearer to the backend's.
std::vector<Kink> decide_kinks(const NoiseModel& noise, int64_t row, std::vector<Kink> kinks,
                               ref::Tape& tape);

}  // namespace benchrnn
