#include "driver/host/float_modes.hpp"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace benchrnn {

KeptFloatModes::KeptFloatModes() : modes_(current()) { std::fegetenv(&environment_); }

KeptFloatModes::~KeptFloatModes() {
  if (!change().empty()) std::fesetenv(&environment_);
}

KeptFloatModes::Modes KeptFloatModes::current() {
  Modes modes{static_cast<unsigned>(std::fegetround()), static_cast<unsigned>(fegetexcept()), 0};
#ifdef __x86_64__
  // Those two read only the x87 unit.
  const unsigned sse = _mm_getcsr();
  modes.rounding |= sse & _MM_ROUND_MASK;
  modes.traps |= sse & _MM_MASK_MASK;
  modes.denormals = sse & (_MM_FLUSH_ZERO_MASK | _MM_DENORMALS_ZERO_MASK);
#endif
  return modes;
}

std::string_view KeptFloatModes::change() const {
  const Modes now = current();
  if (now.rounding != modes_.rounding) return "changed the rounding mode";
  if (now.traps != modes_.traps) return "unmasked floating-point exceptions";
  return now.denormals == modes_.denormals ? "" : "changed the denormal mode";
}

std::string_view float_mode_change_in_threads() {
  const KeptFloatModes own;
  std::string_view found;
#pragma omp parallel
  if (const std::string_view change = own.change(); !change.empty()) {
#pragma omp critical
    found = change;
  }
  return found;
}

}  // namespace benchrnn
