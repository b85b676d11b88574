#include "driver/worker/interleaved_timing.hpp"

#include <algorithm>
#include <numeric>

#include "driver/model/stopwatch.hpp"
#include "driver/timing/machine_load.hpp"
#include "driver/timing/sampler.hpp"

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
  std::vector<Subject> subjects;
  for (size_t at = 0; at < sides.size(); ++at) {
    measure_second_creation(sides[at]);
    measure_sizes(sides[at]);
    subjects.emplace_back([&, at] { return sides[at].timed.run(); });
  }
  // Reloading in reverse order gives each side the buffers that the other had.
  std::vector<size_t> order(sides.size());
  std::iota(order.begin(), order.end(), 0);
  const auto load = [&] {
    std::ranges::reverse(order);
    for (const size_t at : order) sides[at].timed.unload();
    for (const size_t at : order) sides[at].timed.load();
  };
  const Case& first = sides[0].c;
  const auto move = [&] {
    if (!first.device().is_gpu) load();  // the buffers on a GPU stay where they are
  };
  const FlushingDenormals flushing;
  load();
  const MachineLoad machine;
  const Stopwatch stopwatch;
  std::vector<Timing> timings = sample(
      subjects, {first.time_limit(), first.fixed_runs, risk},
      [&] { return stopwatch.milliseconds(); }, move);
  const bool is_busy = machine.is_busy();
  for (size_t at = 0; at < sides.size(); ++at) {
    sides[at].timed.finish(timings[at].median);
    timings[at].busy = is_busy;
    sides[at].measured.time = std::move(timings[at]);
  }
}

}  // namespace benchrnn
