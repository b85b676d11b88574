#include "gradient_bugs.hpp"

#include <algorithm>

namespace test_backend::gradient_bugs {
namespace {

Plant add_previous(float factor, std::string_view axes) {
  return [=](Site& site) {
    const TensorView& tensor = site.target();
    Region region = Region::whole(tensor);
    for (const char letter : axes) {
      region = region.with(site.axis(letter), site.position(tensor.size(site.axis(letter))));
    }
    region.for_each([&](const Index& index) {
      tensor.set(index, tensor.get(index) + (factor * site.loaded[site.id].get(index)));
    });
  };
}

// Zeroes a step, a row or both in each of backward's inputs that has all of `axes`.
void zero_share(const Snapshot& tensors, std::string_view axes, int64_t step, int64_t row) {
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    const auto has_axis = [&](char letter) { return axis_of(id, letter) >= 0; };
    if (!tensors[id] || !has_role(id, role::result_gradient)) continue;
    if (!std::ranges::all_of(axes, has_axis)) continue;
    Region region = Region::whole(tensors[id]);
    for (const char letter : axes)
      region = region.with(axis_of(id, letter), letter == 't' ? step : row);
    region.for_each([&](const Index& index) { tensors[id].set(index, 0); });
  }
}

}  // namespace

Plant overwrite(std::string_view axes) { return add_previous(-1, axes); }

Plant accumulate(std::string_view axes) { return add_previous(1, axes); }

Plant drop_share(std::string_view axes) {
  return [=](Site& site) {
    const int64_t step = site.position(site.problem.steps);
    const int64_t row = site.position(site.problem.batch);
    const Snapshot outputs = site.rerun(
        [&](benchrnn_problem&, const Snapshot& copies) { zero_share(copies, axes, step, row); });
    copy_region(outputs[site.id], site.target(), Region::whole(site.target()));
  };
}

}  // namespace test_backend::gradient_bugs
