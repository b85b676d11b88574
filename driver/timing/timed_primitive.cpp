#include "driver/timing/timed_primitive.hpp"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "driver/data/fill.hpp"

namespace benchrnn {
namespace {

// Page-aligned and on ordinary pages, as an application's tensors are.
constexpr BufferStyle kTimingStyle{.guarded_end = GuardedEnd::front, .is_for_timing = true};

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
    : primitive_(primitive),
      operands_(primitive.allocate_operands(kTimingStyle)),
      is_backward_(problem.is_backward()) {
  fill_inputs(c, problem, operands_.views());
  primitive.load(operands_);
  primitive.run_passes();
}

double TimedPrimitive::run() {
  if (is_backward_ && primitive_.plan().backward_keeps_workspace == 0)
    primitive_.run(BENCHRNN_FORWARD);
  primitive_.evict(operands_);
  return 1e3 * primitive_.run(is_backward_ ? BENCHRNN_BACKWARD : BENCHRNN_FORWARD);
}

FlushingDenormals::FlushingDenormals() { flush_denormals(true); }

FlushingDenormals::~FlushingDenormals() { flush_denormals(false); }

}  // namespace benchrnn
