#include "driver/worker/interleaved_timing.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "driver/model/stopwatch.hpp"
#include "driver/timing/timed_primitive.hpp"

namespace benchrnn {
namespace {

void measure_second_creation(const TimedSide& it) try {
  const Stopwatch stopwatch;
  Primitive again(it.c, it.problem, it.primitive.tried());
  it.measured.create_again_ms = stopwatch.milliseconds();
  again.prepare();
  it.measured.prepare_again_ms = stopwatch.milliseconds() - it.measured.create_again_ms;
} catch (const BackendError& error) {
  // A GPU may not hold the problem twice.
  if (error.status != BENCHRNN_OUT_OF_MEMORY) throw;
}

void measure_sizes(const TimedSide& it) {
  it.measured.input_bytes = it.measured.output_bytes = 0;
  for (const ref::Tensor tensor : ref::kTensors) {
    const bool is_written = is_output(tensor) && is_gradient(tensor) == it.problem.is_backward();
    (is_written ? it.measured.output_bytes : it.measured.input_bytes) +=
        static_cast<int64_t>(extent_bytes(it.primitive.shapes()[tensor]));
  }
}

}  // namespace

void time_interleaved(std::span<const TimedSide> sides, double risk) {
  std::vector<std::optional<TimedPrimitive>> timed(sides.size());
  std::vector<Subject> subjects;
  for (size_t at = 0; at < sides.size(); ++at) {
    measure_second_creation(sides[at]);
    measure_sizes(sides[at]);
    subjects.emplace_back([&, at] { return timed[at]->run(); });
  }
  // Each takes the memory that the other had, and they go first by turns.
  std::vector<size_t> order(sides.size());
  std::iota(order.begin(), order.end(), 0);
  const auto load = [&] {
    if (timed[0] && sides[0].c.device().is_gpu) return;  // its buffers there do not move
    std::ranges::reverse(order);
    for (const size_t at : order) {
      if (timed[at]) sides[at].primitive.store();
      timed[at].reset();
    }
    for (const size_t at : order)
      timed[at].emplace(sides[at].c, sides[at].problem, sides[at].primitive);
  };
  const FlushingDenormals flushing;
  load();
  const Case& first = sides[0].c;
  const Stopwatch stopwatch;
  std::vector<Timing> timings = sample(
      subjects, {first.time_limit(), first.fixed_runs, risk},
      [&] { return stopwatch.milliseconds(); }, load);
  for (size_t at = 0; at < sides.size(); ++at) {
    sides[at].primitive.store();
    sides[at].measured.time = std::move(timings[at]);
  }
}

}  // namespace benchrnn
