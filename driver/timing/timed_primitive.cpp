#include "driver/timing/timed_primitive.hpp"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "driver/model/stopwatch.hpp"

namespace benchrnn {
namespace {

// Page-aligned and on ordinary pages, as an application's tensors are.
constexpr BufferStyle kTimingStyle{.guarded_end = GuardedEnd::front, .is_for_timing = true};

// A slow store() counts only if it is slow so many more times.
constexpr int kStoreRetries = 3;

void flush_denormals([[maybe_unused]] bool is_on) {
#ifdef __x86_64__
#pragma omp parallel
  {
    _MM_SET_FLUSH_ZERO_MODE(is_on ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
    _MM_SET_DENORMALS_ZERO_MODE(is_on ? _MM_DENORMALS_ZERO_ON : _MM_DENORMALS_ZERO_OFF);
  }
#endif
}

}  // namespace

TimedPrimitive::TimedPrimitive(const Case& c, const ref::Problem& problem, Primitive& primitive)
    : case_(c), problem_(problem), primitive_(primitive), clock_(c) {}

void TimedPrimitive::require(const std::string& violation) const {
  if (!violation.empty()) primitive_.fail("timing", violation);
}

void TimedPrimitive::load() {
  operands_ = primitive_.allocate_operands(kTimingStyle);
  filling_ = fill_inputs(case_, problem_, operands_->views());
  if (case_.is_checked()) operands_->seal();
  if (case_.is_checked() && !probes_) {
    // So that no result of the checked runs is still right.
    operands_->toggle_decoy();
    primitive_.execute(*operands_);
    operands_->toggle_decoy();
    operands_->reset_outputs(filling_.initial_gradients);
  }
  const Stopwatch stopwatch;
  primitive_.load(*operands_);
  load_seconds_ = stopwatch.seconds();
  if (problem_.is_backward()) primitive_.run(BENCHRNN_FORWARD);
  if (case_.is_checked()) probes_.emplace(case_, *operands_, primitive_.must_repeat());
  clock_.add(primitive_.run(problem_.is_backward() ? BENCHRNN_BACKWARD : BENCHRNN_FORWARD));
  if (probes_) probes_->learn();
}

double TimedPrimitive::run() {
  if (problem_.is_backward() && primitive_.plan().backward_keeps_workspace == 0)
    primitive_.run(BENCHRNN_FORWARD);
  if (probes_) probes_->reset();
  primitive_.evict(*operands_);
  const PassTime time =
      primitive_.run(problem_.is_backward() ? BENCHRNN_BACKWARD : BENCHRNN_FORWARD);
  clock_.add(time);
  if (probes_) require(probes_->violation());
  return 1e3 * time.seconds;
}

void TimedPrimitive::unload() {
  if (operands_) primitive_.store();
  operands_.reset();
}

void TimedPrimitive::finish(double median_ms) {
  if (case_.is_checked()) {
    store_checked(median_ms / 1e3);
  } else {
    primitive_.store();
  }
  require(clock_.violation());
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  if (const double least_ms = 1e3 * least_seconds(case_, problem_, cores); median_ms < least_ms) {
    require(fmt::format("a run takes {:.3g} ms, but the machine's arithmetic needs {:.3g} ms",
                        median_ms, least_ms));
  }
}

Operands TimedPrimitive::copy_of_inputs() const {
  Operands copy = primitive_.allocate_operands(kTimingStyle);
  copy.copy_inputs(*operands_);
  copy.write_initial_gradients(filling_.initial_gradients);
  return copy;
}

void TimedPrimitive::store_checked(double run_seconds) {
  // load() may have written the zeros after a short row, once and for all.
  if (problem_.lengths.empty()) {
    for (const ref::Tensor tensor : probes_->replaced_outputs())
      operands_->buffer(tensor).fill_with_poison();
  }
  run();
  const auto timed_store = [&] {
    const Stopwatch stopwatch;
    primitive_.store();
    return stopwatch.seconds();
  };
  const uint64_t before = operands_->digest();
  double store_seconds = timed_store();
  const double limit = most_store_seconds(case_, load_seconds_, run_seconds);
  if (store_seconds > limit && operands_->digest() != before) {
    const Operands again = copy_of_inputs();
    for (int retry = 0; retry < kStoreRetries && store_seconds > limit; ++retry) {
      primitive_.load(again);
      primitive_.run_passes();
      store_seconds = std::min(store_seconds, timed_store());
    }
    if (store_seconds > limit) {
      require(
          fmt::format("store() takes {:.3g} ms after a run of {:.3g} ms, and changes the "
                      "outputs: run() must finish the work",
                      1e3 * store_seconds, 1e3 * run_seconds));
    }
  }
  if (!problem_.is_backward() || case_.overwrites()) return;
  // These gradients are now the sums of all the runs. Those of a single run take their place.
  const Operands single = copy_of_inputs();
  primitive_.execute(single);
  operands_->copy_from(single, [&](ref::Tensor tensor) { return is_added_to(case_, tensor); });
}

FlushingDenormals::FlushingDenormals() { flush_denormals(true); }

FlushingDenormals::~FlushingDenormals() { flush_denormals(false); }

}  // namespace benchrnn
