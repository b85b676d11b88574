#include "tiling.hpp"

#include <algorithm>

#include "native/fitted.hpp"

namespace benchrnn::native::vector {

// Blocks wait for each other, so all must be resident.
bool fits(const Tiling& tiling, const Chip& chip) {
  return chip.launches_cooperatively && tiling.batch <= kMostRows &&
         tiling.directions * tiling.blocks() <= chip.multiprocessors &&
         tiling.runs() <= kMultiplyingWarps * tiling.depth_lanes() * kThreadRuns;
}

double start_nanoseconds(const Tiling& tiling) {
  return fitted(12600) + (fitted(1.06) * tiling.gates * tiling.units * tiling.element_bytes);
}

// One row waits for its operand. Of several, each travels during the work on another.
double step_nanoseconds(const Tiling& tiling) {
  const double row =
      fitted(322) + (fitted(0.00416) * tiling.operand_bytes()) + (fitted(1.26) * tiling.blocks());
  const double latency = row + fitted(509) + (tiling.element_bytes == 4 ? fitted(191) : 0);
  return tiling.products *
         (std::max(latency, tiling.batch * row) + (fitted(22.4) * (tiling.batch - 1)));
}

}  // namespace benchrnn::native::vector
