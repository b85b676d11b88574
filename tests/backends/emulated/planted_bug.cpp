#include "planted_bug.hpp"

#include <cstddef>

namespace test_backend {

PlantedBug::PlantedBug(const Bug* bug, const benchrnn_problem& problem, Draw draw)
    : bug_(bug), problem_(problem), drawn_channel_(draw.below(1 << 30)) {
  const auto [layers, directions, inputs, gates, channels] =
      problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims;
  drawn_.layer = draw.below(layers);
  drawn_.direction = draw.below(directions);
  drawn_.row = draw.below(problem.batch);
  drawn_.position =
      draw.below(problem.lengths == nullptr ? problem.steps : problem.lengths[drawn_.row]);
  drawn_.gate = draw.below(gates);
}

void PlantedBug::edit(Vector& values, const Vector& related) const {
  size_t first = 0;
  size_t end = values.size();
  if (end == 0) return;
  switch (bug_->channels) {
    case Bug::Channels::drawn:
      first = drawn_channel_ % end;
      end = first + 1;
      break;
    case Bug::Channels::last: first = end - 1; break;
    case Bug::Channels::tail: first = end - (end % 8); break;
    case Bug::Channels::all: break;
  }
  for (size_t index = first; index < end; ++index) {
    values[index] = bug_->edit(values[index], index < related.size() ? related[index] : 0);
  }
}

}  // namespace test_backend
