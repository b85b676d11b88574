#include "driver/check/kinks.hpp"

#include "driver/check/row_survey.hpp"
#include "ref/grid.hpp"

namespace benchrnn {
namespace {

using ref::kLanes;

// Each slice counts by its own scale.
ref::Lanes distances(const ref::Model& model, const ref::Block& block, const ref::Tape& tape) {
  ref::Lanes distance{};
  for (const ref::Tensor tensor : row_outputs(model.problem)) {
    const ref::Series& output = tape.outputs[tensor];
    const ref::LaneArray actual(output.width);
    for (int64_t slice = 0; is_gradient(tensor) && slice < slices_of(model.tensors[tensor]);
         ++slice) {
      const SliceErrors errors =
          measure_slice(model, block, tensor, slice, output[slice], actual.first(output.width));
      distance += errors.squares / (errors.signal[0] + errors.squares[0] + 1e-300);
    }
  }
  return distance;
}

}  // namespace

std::vector<ref::Decision> decide_kinks(const ref::Model& model, int64_t row,
                                        std::span<const ref::Site> close_calls, ref::Tape& tape) {
  if (model.is_low_precision() && close_calls.size() > ref::kMostCloseCalls) return {};
  const double clear_factor = model.is_low_precision() ? 4 : 1;
  std::vector<ref::Decision> flips, decided;
  for (size_t first = 0; first < close_calls.size();) {
    const size_t count = std::min<size_t>(kLanes - 1, close_calls.size() - first);
    std::vector<std::vector<ref::Decision>> tried(count + 1, flips);
    ref::Block block;
    for (size_t lane = 0; lane <= count; ++lane) {
      if (lane > 0) tried[lane].push_back({close_calls[first + lane - 1], true});
      block[lane] = {.row = row, .decisions = tried[lane]};
    }
    run_grid(model, block, tape, nullptr);
    const ref::Lanes distance = distances(model, block, tape);
    size_t best = 0;
    for (size_t lane = 1; lane <= count; ++lane)
      best = distance[lane] < distance[best] ? lane : best;
    // A kept flip changes the others' effect, so they are tried again. Keeping it twice gains
    // nothing.
    if (distance[best] * clear_factor < distance[0]) {
      flips = tried[best];
      continue;
    }
    for (size_t lane = 1; lane <= count; ++lane) {
      if (distance[lane] > distance[0] * clear_factor)
        decided.push_back({tried[lane].back().site, false});
    }
    first += count;
  }
  decided.insert(decided.begin(), flips.begin(), flips.end());
  return decided;
}

}  // namespace benchrnn
