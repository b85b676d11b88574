#include "edits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "memory_bugs.hpp"

namespace test_backend::edits {
namespace {

using Edit = std::function<void(Site&, const TensorView&)>;

Plant editing(Edit edit) {
  return [edit = std::move(edit)](Site& site) {
    if (has_role(site.id, role::output)) {
      edit(site, site.target());
      return;
    }
    site.adopt(site.rerun(
        [&](benchrnn_problem&, const Snapshot& copies) { edit(site, copies[site.id]); }));
  };
}

template <class Function>
void transform(const TensorView& tensor, const Region& region, const Function& function) {
  region.for_each([&](const Index& index) { tensor.set(index, function(tensor.get(index))); });
}

// `function` gives one element's new value.
Plant editing_element(std::function<float(Site&, const TensorView&, float)> function) {
  return editing([function = std::move(function)](Site& site, const TensorView& tensor) {
    const Index index = site.element();
    tensor.set(index, function(site, tensor, tensor.get(index)));
  });
}

void swap_elements(const TensorView& tensor, const Index& one, const Index& other) {
  std::byte* first = tensor.address(one);
  std::swap_ranges(first, first + tensor.element_bytes(), tensor.address(other));
}

Index moved(Index index, int axis, int64_t position) {
  index[axis] = position;
  return index;
}

int64_t neighbour(int64_t position) { return position == 0 ? 1 : position - 1; }

Region last_slice(const TensorView& tensor, int axis) {
  return Region::whole(tensor).with(axis, tensor.size(axis) - 1);
}

float either_sign(Site& site, float size) { return site.draw.chance(0.5) ? size : -size; }

float padding_value(Site& site) { return site.target().decode(padding_element(site)); }

}  // namespace

Plant swap_slices(char axis) {
  return editing([=](Site& site, const TensorView& tensor) {
    const int along = site.axis(axis);
    const int64_t slice = site.position(tensor.size(along));
    Region::whole(tensor).with(along, slice).for_each([&](const Index& index) {
      swap_elements(tensor, index, moved(index, along, neighbour(slice)));
    });
  });
}

Plant stray_vector(char axis) {
  return editing([=](Site& site, const TensorView& tensor) {
    constexpr int64_t lanes = 8;
    const int along = site.axis(axis);
    const int last_axis = tensor.rank() - 1;
    const Index place = site.element();
    const int64_t first = place[last_axis] / lanes * lanes;
    const Region vector =
        Region::element(place).with(last_axis, first, std::min(lanes, tensor.channels() - first));
    vector.for_each([&](const Index& index) {
      tensor.set(index, tensor.get(moved(index, along, neighbour(index[along]))));
    });
  });
}

Plant reverse(char axis) {
  return editing([=](Site& site, const TensorView& tensor) {
    const int along = site.axis(axis);
    const int64_t size = tensor.size(along);
    Region::whole(tensor).with(along, 0, size / 2).for_each([&](const Index& index) {
      swap_elements(tensor, index, moved(index, along, size - 1 - index[along]));
    });
  });
}

Plant transpose_tile(char axis, char other_axis) {
  return editing([=](Site& site, const TensorView& tensor) {
    const int down = site.axis(axis);
    const int across = site.axis(other_axis);
    const int64_t side = std::min({int64_t{4}, tensor.size(down), tensor.size(across)});
    const Index place = site.element();
    const int64_t top = std::min(place[down], tensor.size(down) - side);
    const int64_t left = std::min(place[across], tensor.size(across) - side);
    const auto at = [&](int64_t row, int64_t column) {
      return moved(moved(place, down, top + row), across, left + column);
    };
    for (int64_t one = 0; one < side; ++one) {
      for (int64_t other = 0; other < one; ++other) {
        swap_elements(tensor, at(one, other), at(other, one));
      }
    }
  });
}

Plant drop_last(char axis) {
  return editing([=](Site& site, const TensorView& tensor) {
    transform(tensor, last_slice(tensor, site.axis(axis)),
              [&](float) { return site.zero(tensor); });
  });
}

Plant drop_element() {
  return editing_element(
      [](Site& site, const TensorView& tensor, float) { return site.zero(tensor); });
}

Plant drop_all() {
  return editing([](Site& site, const TensorView& tensor) {
    transform(tensor, Region::whole(tensor), [&](float) { return site.zero(tensor); });
  });
}

Plant clamp_negatives() {
  return editing([](Site& site, const TensorView& tensor) {
    transform(tensor, Region::whole(tensor),
              [&](float value) { return std::max(value, site.zero(tensor)); });
  });
}

Plant clip_largest() {
  return editing([](Site& site, const TensorView& tensor) {
    const float zero = site.zero(tensor);
    float limit = 0;
    Region::whole(tensor).for_each([&](const Index& index) {
      limit = std::max(limit, 0.9F * std::fabs(tensor.get(index) - zero));
    });
    transform(tensor, Region::whole(tensor),
              [&](float value) { return std::clamp(value, zero - limit, zero + limit); });
  });
}

Plant lower_precision(Precision precision) {
  return editing([=](Site&, const TensorView& tensor) {
    transform(tensor, Region::whole(tensor),
              [&](float value) { return round_to(precision, value); });
  });
}

Plant lower_precision_in_last(char axis, Precision precision) {
  return editing([=](Site& site, const TensorView& tensor) {
    transform(tensor, last_slice(tensor, site.axis(axis)),
              [&](float value) { return round_to(precision, value); });
  });
}

Plant flush_small(float share_of_rms) {
  return editing([=](Site& site, const TensorView& tensor) {
    const float limit = share_of_rms * site.rms(tensor);
    transform(tensor, Region::whole(tensor),
              [&](float value) { return std::fabs(value) < limit ? 0 : value; });
  });
}

Plant scale_all(float factor) {
  return editing([=](Site& site, const TensorView& tensor) {
    const float zero = site.zero(tensor);
    transform(tensor, Region::whole(tensor),
              [&](float value) { return zero + ((value - zero) * factor); });
  });
}

Plant offset_element(float share_of_rms) {
  return editing_element([=](Site& site, const TensorView& tensor, float value) {
    return value + either_sign(site, share_of_rms * site.rms(tensor));
  });
}

Plant offset_pair(float share_of_rms) {
  return editing([=](Site& site, const TensorView& tensor) {
    const float offset = share_of_rms * site.rms(tensor);
    const int along = site.axis('c');
    const Index one = site.element();
    const Index other = moved(one, along, neighbour(one[along]));
    tensor.set(one, tensor.get(one) + offset);
    tensor.set(other, tensor.get(other) - offset);
  });
}

Plant offset_quanta(float quanta) {
  return editing_element([=](Site& site, const TensorView& tensor, float value) {
    const float quantum = is_integer(tensor.type()) ? 1 : 1 / site.problem.quantization.data_scale;
    return value + either_sign(site, quanta * quantum);
  });
}

Plant negate_element() {
  return editing_element([](Site& site, const TensorView& tensor, float value) {
    return (2 * site.zero(tensor)) - value;
  });
}

Plant set_element(float value) {
  return editing_element([=](Site&, const TensorView&, float) { return value; });
}

Plant leave_element_unwritten() {
  return [](Site& site) {
    copy_region(site.loaded[site.id], site.target(), Region::element(site.element()));
  };
}

Plant leave_last_unwritten(char axis) {
  return [=](Site& site) {
    copy_region(site.loaded[site.id], site.target(), last_slice(site.target(), site.axis(axis)));
  };
}

Plant read_padding() {
  return editing_element([](Site& site, const TensorView&, float) { return padding_value(site); });
}

Plant multiply_padding_by_zero() {
  return editing_element(
      [](Site& site, const TensorView&, float value) { return value + (0 * padding_value(site)); });
}

}  // namespace test_backend::edits
