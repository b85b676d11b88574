// A backend that wraps BENCHRNN_MUTANT_OF, and misbehaves in run() as BENCHRNN_FAULT says. The
// fault strikes a problem with probability BENCHRNN_FAULT_RATE, drawn from BENCHRNN_FAULT_SEED and
// its shape.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "benchrnn/module.hpp"
#include "draw.hpp"
#include "settings.hpp"
#include "wrapped_backend.hpp"

namespace test_backend {
namespace {

using Clock = std::chrono::steady_clock;

// A pass that the wrapped backend has just finished.
struct Pass {
  Clock::time_point start;
  double& seconds;
};

void hang(const Pass& /*pass*/) {
  while (true) pause();
}

void chatter(const Pass& /*pass*/) {
  std::puts("chatter from the backend");
  std::fflush(stdout);
}

void slow_down(const Pass& pass) {
  const double factor = 1 + (number_setting("BENCHRNN_FAULT_PERCENT", 0) / 100);
  const auto end = pass.start + (Clock::now() - pass.start) * factor;
  while (Clock::now() < end) {
  }
  pass.seconds *= factor;  // for a backend with a clock of its own
}

struct Fault {
  std::string_view name;
  void (*strike)(const Pass&);
};

constexpr int mixed_faults = 4;  // "mixed" draws from the first rows
constexpr auto faults = std::to_array<Fault>({
    {"segv", [](const Pass&) { std::raise(SIGSEGV); }},
    {"abort", [](const Pass&) { std::abort(); }},
    {"hang", hang},
    {"kill", [](const Pass&) { std::raise(SIGKILL); }},
    {"exit", [](const Pass&) { std::exit(0); }},  // NOLINT(concurrency-mt-unsafe)
    {"broken",
     [](const Pass&) { throw benchrnn::BackendError(BENCHRNN_BROKEN, "broken on purpose"); }},
    {"chatter", chatter},
    {"slow", slow_down},
    {"clock", [](const Pass& pass) { pass.seconds = number_setting("BENCHRNN_FAULT_SECONDS", 1); }},
    {"none", [](const Pass&) {}},
});

const Fault& find_fault(std::string_view name) {
  const auto* found = std::ranges::find(faults, name, &Fault::name);
  if (found != faults.end()) return *found;
  std::string message = "BENCHRNN_FAULT must be one of: mixed";
  for (const Fault& fault : faults) message.append(" ").append(fault.name);
  throw std::runtime_error(message);
}

const Fault& draw_fault(const benchrnn_problem& problem) {
  Draw draw(text_setting("BENCHRNN_FAULT_SEED"), problem);
  const std::string name = text_setting("BENCHRNN_FAULT");
  const Fault& fault = name == "mixed" ? faults[draw.below(mixed_faults)] : find_fault(name);
  return draw.chance(number_setting("BENCHRNN_FAULT_RATE", 1)) ? fault : find_fault("none");
}

class Faulty {
 public:
  static std::string describe(const benchrnn_device& device) {
    draw_fault({});  // refuses bad settings before any case runs
    return WrappedBackend::describe(device);
  }

  Faulty(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : fault_(draw_fault(problem)), wrapped_(problem, host, plan) {}

  void prepare() { wrapped_.prepare(); }

  void load(void* const* data) { wrapped_.load(data); }

  void run(benchrnn_pass pass, double& seconds) {
    const Clock::time_point start = Clock::now();
    wrapped_.run(pass, seconds);
    fault_.strike({start, seconds});
  }

  void store() { wrapped_.store(); }

 private:
  const Fault& fault_;
  WrappedBackend wrapped_;
};

}  // namespace
}  // namespace test_backend

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<test_backend::Faulty>("faulty");
}
