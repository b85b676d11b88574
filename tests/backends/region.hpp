// A box of a tensor's elements.
#pragma once

#include <algorithm>
#include <cstdint>

#include "tensor_view.hpp"

namespace test_backend {

struct Region {
  static Region whole(const TensorView& tensor) {
    Region region;
    region.end.fill(1);
    std::copy_n(tensor.layout().dims, tensor.rank(), region.end.begin());
    if (!tensor) region.end[0] = 0;
    return region;
  }

  static Region element(const Index& index) {
    Region region{index, index};
    for (int64_t& end : region.end) ++end;
    return region;
  }

  // The same box, with another range on one axis.
  [[nodiscard]] Region with(int axis, int64_t first, int64_t count = 1) const {
    Region region = *this;
    region.begin[axis] = first;
    region.end[axis] = first + count;
    return region;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index index = begin; index[0] < end[0];) {
      visit(static_cast<const Index&>(index));
      size_t axis = index.size() - 1;
      for (; ++index[axis] == end[axis] && axis > 0; --axis) index[axis] = begin[axis];
    }
  }

  Index begin{}, end{};
};

}  // namespace test_backend
