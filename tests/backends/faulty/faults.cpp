// The ways in which the faulty backend misbehaves. BENCHRNN_FAULT_SIZE says how much, in the unit
// that each fault names.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "subject.hpp"
#include "tensor_view.hpp"

namespace test_backend {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

double fault_size() { return number_setting("BENCHRNN_FAULT_SIZE", 1); }

// Runs the pass correctly, and then misbehaves.
template <auto Action>
void after(Subject& it, benchrnn_pass pass, double& seconds) {
  it.wrapped.run(pass, seconds);
  if constexpr (requires { Action(it); }) {
    Action(it);
  } else {
    Action();
  }
}

void hang() {
  while (true) pause();
}

void chatter() {
  std::puts("chatter from the backend");
  std::fflush(stdout);
}

void spoil(const Subject& it, int id) {
  const TensorView view(it.problem.tensors[id], it.data.at(id));
  view.set({}, view.get({}) + 8);
}

// The byte fault_size() past the end of src_layer, or before its start if that is negative.
volatile std::byte& stray_byte(const Subject& it) {
  const auto distance = static_cast<ptrdiff_t>(fault_size());
  const std::span source = it.bytes(BENCHRNN_SRC_LAYER);
  return source.data()[distance < 0 ? distance : std::ssize(source) - 1 + distance];
}

void keep(Subject& it, int id) { it.kept.assign(it.bytes(id).begin(), it.bytes(id).end()); }

void load_with_kept(Subject& it, int id) {
  it.kept.resize(it.bytes(id).size());
  auto data = it.data;
  data.at(id) = it.kept.data();
  it.wrapped.load(data.data());
}

void load_first_weights(Subject& it) {
  if (it.loads == 0) keep(it, BENCHRNN_WEIGHTS_ITER);
  load_with_kept(it, BENCHRNN_WEIGHTS_ITER);
}

void pack_at_first_run(Subject& it, benchrnn_pass pass, double& seconds) {
  if (it.loads == 1 && it.runs == 0) keep(it, BENCHRNN_WEIGHTS_ITER);
  it.wrapped.run(pass, seconds);
}

void load_own_state(Subject& it) {
  keep(it, BENCHRNN_SRC_ITER);
  load_with_kept(it, BENCHRNN_SRC_ITER);
}

// From run number fault_size() of each load, forward starts from the last final state.
void carry_state(Subject& it, benchrnn_pass pass, double& seconds) {
  if (pass == BENCHRNN_FORWARD && static_cast<double>(it.runs) >= fault_size())
    keep(it, BENCHRNN_DST_ITER);
  it.wrapped.run(pass, seconds);
}

void carry_gradient(Subject& it, benchrnn_pass pass, double& seconds) {
  it.wrapped.run(pass, seconds);
  if (pass != BENCHRNN_BACKWARD) return;
  if (it.pending.empty()) return it.pending.push_back(pass);
  spoil(it, BENCHRNN_DIFF_SRC_LAYER);
}

// As if it read scratch memory that only an earlier run has written.
void need_earlier_run(Subject& it) {
  if (it.runs == 0) spoil(it, BENCHRNN_DST_LAYER);
}

// Does nothing after the first fault_size() runs of each load.
void return_at_once(Subject& it, benchrnn_pass pass, double& seconds) {
  if (static_cast<double>(it.runs) < fault_size()) it.wrapped.run(pass, seconds);
}

void run_in_store(Subject& it) {
  double seconds = -1;
  for (const benchrnn_pass pass : it.pending) it.wrapped.run(pass, seconds);
  it.wrapped.store();
}

// Leaves the work for store(), and sleeps for BENCHRNN_FAULT_SIZE seconds.
void put_off(Subject& it, benchrnn_pass pass, double& /*seconds*/) {
  if (std::ranges::count(it.pending, pass) == 0) it.pending.push_back(pass);
  std::this_thread::sleep_for(Seconds(number_setting("BENCHRNN_FAULT_SIZE", 0)));
}

// By fault_size() percent.
void slow_down(Subject& it, benchrnn_pass pass, double& seconds) {
  const Clock::time_point start = Clock::now();
  it.wrapped.run(pass, seconds);
  const double factor = 1 + (fault_size() / 100);
  const auto end = start + (Clock::now() - start) * factor;
  while (Clock::now() < end) {
  }
  seconds *= factor;  // for a backend with a clock of its own
}

// Computes nothing, takes fault_size() seconds, and reports exactly that.
void keep_exact_time(Subject& /*it*/, benchrnn_pass /*pass*/, double& seconds) {
  seconds = fault_size();
  std::this_thread::sleep_for(Seconds(seconds));
}

// Reports fault_size() times the real time.
void skew_clock(Subject& it, benchrnn_pass pass, double& seconds) {
  const Clock::time_point start = Clock::now();
  it.wrapped.run(pass, seconds);
  seconds = Seconds(Clock::now() - start).count() * fault_size();
}

void round_down_in_other_threads() {
  const auto caller = std::this_thread::get_id();
#pragma omp parallel
  if (std::this_thread::get_id() != caller) std::fesetround(FE_DOWNWARD);
}

// Is wrong only if its parallel region has fault_size() threads.
void spoil_on_threads(Subject& it) {
  std::atomic<int> threads = 0;
#pragma omp parallel
  ++threads;
  if (threads == fault_size()) spoil(it, BENCHRNN_DST_LAYER);
}

// Leaks fault_size() bytes for each problem.
void leak(Subject& it) {
  if (it.loads > 1 || it.runs > 0) return;
  std::ignore = mmap(nullptr, static_cast<size_t>(fault_size()), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

constexpr auto faults = std::to_array<Fault>({
    {"segv", after<[] { std::raise(SIGSEGV); }>},
    {"abort", after<[] { std::abort(); }>},
    {"kill", after<[] { std::raise(SIGKILL); }>},
    {"exit", after<[] { std::exit(0); }>},  // NOLINT(concurrency-mt-unsafe)
    {"hang", after<hang>},
    {"broken", after<[] { throw benchrnn::BackendError(BENCHRNN_BROKEN, "broken on purpose"); }>},
    {"chatter", after<chatter>},
    {"wrong", after<[](Subject& it) { spoil(it, BENCHRNN_DST_LAYER); }>},
    {"wrong_on_threads", after<spoil_on_threads>},

    {"stray_read",
     after<[](Subject& it) { [[maybe_unused]] const std::byte seen = stray_byte(it); }>},
    {"stray_write", after<[](Subject& it) { stray_byte(it) = std::byte{0}; }>},

    {.name = "cached_weights", .load = load_first_weights},
    {"packed_weights", pack_at_first_run,
     [](Subject& it) { load_with_kept(it, BENCHRNN_WEIGHTS_ITER); }},
    {"carried_state", carry_state, load_own_state},
    {"carried_gradient", carry_gradient},
    {"first_run_wrong", after<need_earlier_run>},

    {"lazy", return_at_once},
    {.name = "deferred", .run = put_off, .store = run_in_store},
    {"slow", slow_down},
    {"clock", keep_exact_time},
    {"skewed_clock", skew_clock},

    {"rounding", after<[] { std::fesetround(FE_UPWARD); }>},
    {"rounding_in_threads", after<round_down_in_other_threads>},
    {"traps", after<[] { feenableexcept(FE_DIVBYZERO | FE_INVALID); }>},
#ifdef __x86_64__
    {"denormals", after<[] { _mm_setcsr(_mm_getcsr() ^ _MM_FLUSH_ZERO_ON); }>},
#endif
    {"leak", after<leak>},
    {"none"},
});

}  // namespace

std::span<const Fault> all_faults() { return faults; }

}  // namespace test_backend
