#include "driver/timing/plausibility.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "driver/data/memory_limit.hpp"

namespace benchrnn {
namespace {

struct DeviceBounds {
  // Operations a second. A core at 6 GHz does 128 a cycle in f32, and 4,096 with a matrix unit.
  double f32_rate, low_precision_rate;
  // What a call of run() may take beyond the time that it reports: so much, and then a factor.
  double run_overhead, run_factor;
  double store_overhead;
};

constexpr DeviceBounds kCore{7.7e11, 2.5e13, 50e-6, 4, 100e-6};
// A GPU's clock may leave out the gaps between its kernels, the emptying of its caches, and the
// wait for other programs' time slices.
constexpr DeviceBounds kGpu{1e15, 2e16, 20e-3, 20, 20e-3};
constexpr double kSlowestCopy = 1e9;  // bytes a second
constexpr double kClockResolution = 5e-6;
// A kernel may skip the zeros in a user's weights.
constexpr double kLeastDensity = 0.05;

const DeviceBounds& bounds_for(const Case& c) { return c.device().is_gpu ? kGpu : kCore; }

}  // namespace

double least_seconds(const Case& c, const ref::Problem& problem, int cores) {
  const int64_t narrowest = std::min(problem.input_channels, problem.layer(1).input_channels);
  double products = 0;  // of each gate's channel; the first step may have no state
  for (int64_t row = 0; row < problem.batch; ++row) {
    const auto steps = static_cast<double>(problem.length(row));
    products += steps * static_cast<double>(narrowest) +
                (steps - 1) * static_cast<double>(problem.state_channels);
  }
  const double operations =
      2 * products * (c.data_directory.empty() && c.onnx_model.empty() ? 1 : kLeastDensity) *
      static_cast<double>(problem.stacked_layers() * problem.gates() * problem.hidden_channels);
  const bool is_f32 = c.config->weights == ref::Type::f32 && problem.math == ref::Math::strict;
  const double rate = is_f32 ? bounds_for(c).f32_rate : bounds_for(c).low_precision_rate;
  return operations / rate / (c.device().is_gpu ? 1 : cores);
}

double most_store_seconds(const Case& c, double load_seconds, double run_seconds) {
  return bounds_for(c).store_overhead + tensor_bytes(c) / kSlowestCopy + 2 * load_seconds +
         run_seconds;
}

ClockCheck::ClockCheck(const Case& c)
    : overhead_seconds_(bounds_for(c).run_overhead), largest_factor_(bounds_for(c).run_factor) {}

void ClockCheck::add(const PassTime& time) {
  last_ = time;
  has_agreed_ =
      has_agreed_ || (time.seconds <= 1.5 * time.wall_seconds + kClockResolution &&
                      time.wall_seconds <= largest_factor_ * time.seconds + overhead_seconds_);
}

std::string ClockCheck::violation() const {
  if (has_agreed_) return {};
  return fmt::format("the backend's clock gives {:.3g} ms for a run that took {:.3g} ms",
                     1e3 * last_.seconds, 1e3 * last_.wall_seconds);
}

}  // namespace benchrnn
