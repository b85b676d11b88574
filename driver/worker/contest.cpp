#include "driver/worker/contest.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "driver/model/stopwatch.hpp"
#include "driver/timing/timed_primitive.hpp"

namespace benchrnn {
namespace {

void measure_second_creation(const Contestant& it) {
  const Stopwatch stopwatch;
  Primitive again(it.c, it.problem, it.primitive.tried());
  it.measured.create_again_ms = stopwatch.milliseconds();
  again.prepare();
  it.measured.prepare_again_ms = stopwatch.milliseconds() - it.measured.create_again_ms;
}

void measure_sizes(const Contestant& it) {
  it.measured.input_bytes = it.measured.output_bytes = 0;
  for (const ref::Tensor tensor : ref::kTensors) {
    const bool is_written = is_output(tensor) && is_gradient(tensor) == it.problem.is_backward();
    (is_written ? it.measured.output_bytes : it.measured.input_bytes) +=
        static_cast<int64_t>(extent_bytes(it.primitive.shapes()[tensor]));
  }
}

}  // namespace

void time_by_turns(std::span<const Contestant> contestants, double risk) {
  std::vector<std::optional<TimedPrimitive>> timed(contestants.size());
  std::vector<Subject> subjects;
  for (size_t at = 0; at < contestants.size(); ++at) {
    measure_second_creation(contestants[at]);
    measure_sizes(contestants[at]);
    subjects.emplace_back([&, at] { return timed[at]->run(); });
  }
  // Each takes the memory that the other had, and they go first by turns.
  std::vector<size_t> order(contestants.size());
  std::iota(order.begin(), order.end(), 0);
  const auto load = [&] {
    std::ranges::reverse(order);
    for (const size_t at : order) {
      if (timed[at]) contestants[at].primitive.store();
      timed[at].reset();
    }
    for (const size_t at : order)
      timed[at].emplace(contestants[at].c, contestants[at].problem, contestants[at].primitive);
  };
  const FlushingDenormals flushing;
  load();
  const Case& first = contestants[0].c;
  const Stopwatch stopwatch;
  std::vector<Timing> timings = sample(
      subjects, {first.time_limit(), first.fixed_runs, risk},
      [&] { return stopwatch.milliseconds(); }, load);
  for (size_t at = 0; at < contestants.size(); ++at) {
    contestants[at].primitive.store();
    contestants[at].measured.time = std::move(timings[at]);
  }
}

}  // namespace benchrnn
