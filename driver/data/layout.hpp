// Where a tensor's elements lie.
#pragma once

#include <functional>

#include "driver/model/case.hpp"
#include "ref/tensor.hpp"

namespace benchrnn {

using Views = ref::PerTensor<ref::View>;

struct Layout {
  ref::View view;  // without data
  bool is_negotiable = false;
};

// The type and strides that the case's options give the tensor.
Layout layout_of(ref::Tensor tensor, const Case& c);

// What a buffer for the view holds: the last element's padding too, which a kernel may read.
size_t extent_bytes(const ref::View& view);

// Whether every stride is positive and no two elements share an address.
bool is_well_formed(const ref::View& view);

// Each stretch of elements with no padding inside, in rising order; offsets are in bytes.
void for_each_run(const ref::View& view,
                  const std::function<void(size_t offset, size_t bytes)>& visit);

}  // namespace benchrnn
