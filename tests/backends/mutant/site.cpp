#include "site.hpp"

#include <cstring>

#include "effect.hpp"

namespace test_backend {

int64_t Site::position(int64_t count) { return draw.chance(0.2) ? count - 1 : draw.below(count); }

Index Site::element() {
  Index index{};
  for (int axis = 0; axis < target().rank(); ++axis) index[axis] = position(target().size(axis));
  return index;
}

float Site::zero(const TensorView& tensor) const { return zero_of(problem, tensor); }
float Site::rms(const TensorView& tensor) const {
  return rms_of(problem, tensor, Region::whole(tensor));
}

Snapshot Site::rerun(const std::function<void(benchrnn_problem&, const Snapshot&)>& alter) const {
  benchrnn_problem altered = problem;
  Snapshot copies(loaded.views());
  alter(altered, copies);
  run_trial(altered, host, copies);
  return copies;
}

void Site::adopt(const Snapshot& outputs) const {
  for (int output = 0; output < BENCHRNN_TENSOR_COUNT; ++output) {
    if (!has_role(output, spoiled_roles)) continue;
    copy_region(outputs[output], tensors[output], Region::whole(tensors[output]));
  }
}

void copy_region(const TensorView& from, const TensorView& to, const Region& region) {
  region.for_each([&](const Index& index) {
    std::memcpy(to.address(index), from.address(index), to.element_bytes());
  });
}

}  // namespace test_backend
