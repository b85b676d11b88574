#include "driver/data/layout.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace benchrnn {
namespace {

using ref::Tensor;

struct Axis {
  int64_t stride, size;

  auto operator<=>(const Axis&) const = default;
};

// Those longer than one, from the innermost.
std::vector<Axis> sorted_axes(const ref::View& view) {
  std::vector<Axis> axes;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.dims[axis] > 1) axes.push_back({view.strides[axis], view.dims[axis]});
  }
  std::ranges::sort(axes);
  return axes;
}

// `order` runs from the outermost axis. One element is added to the stride of order[padded].
void arrange(ref::View& view, std::initializer_list<int> order, int padded = -1) {
  int64_t stride = 1;
  for (int place = view.rank - 1; place >= 0; --place) {
    const int axis = order.begin()[place];
    view.strides[axis] = stride + (place == padded ? 1 : 0);
    stride = view.strides[axis] * view.dims[axis];
  }
}

bool arrange_sequence(ref::View& view, Tag tag, bool is_padded) {
  if (tag == Tag::ntc || tag == Tag::bac) {
    arrange(view, {1, 0, 2}, is_padded ? 0 : -1);
  } else {
    arrange(view, {0, 1, 2}, is_padded ? 0 : -1);
  }
  return tag == Tag::any && !is_padded;
}

// Returns whether the backend may choose otherwise.
bool arrange_for(const Case& c, Tensor tensor, ref::View& view) {
  const bool is_gradient = ref::is_gradient(tensor);
  const Tags& tags = is_gradient && c.gradient_tags ? *c.gradient_tags : c.tags;
  const auto is_padded = [&](bool asked) {
    return is_gradient ? c.padding.gradients : asked || !c.trivial_strides;
  };
  switch (ref::primal(tensor)) {
    case Tensor::src_layer: return arrange_sequence(view, tags.source, is_padded(c.padding.source));
    case Tensor::dst_layer:
      return arrange_sequence(view, tags.destination, is_padded(c.padding.destination));
    case Tensor::weights_layer:
    case Tensor::weights_iter:
      // In backward the tag is the gradients' alone.
      if (c.tags.weights == Tag::any || (c.problem.is_backward() && !is_gradient)) return true;
      if (c.tags.weights == Tag::ldgoi || c.tags.weights == Tag::abdec)
        arrange(view, {0, 1, 3, 4, 2});
      return false;
    case Tensor::weights_projection:
    case Tensor::bias: return true;
    case Tensor::attention:
    case Tensor::weights_peephole: return false;
    default:
      if (is_padded(c.padding.states)) arrange(view, {0, 1, 2, 3}, 2);
      return is_gradient && !c.padding.gradients;
  }
}

}  // namespace

Layout layout_of(Tensor tensor, const Case& c) {
  Layout layout{ref::View::dense(tensor, c.problem, c.config->type_of(tensor))};
  // An LSTM stores its cell state in this type, whichever tensors it has.
  if (tensor == Tensor::bias) layout.view.type = c.config->bias_and_cell_state;
  if (layout.view) layout.is_negotiable = arrange_for(c, tensor, layout.view);
  return layout;
}

size_t extent_bytes(const ref::View& view) {
  if (!view) return 0;
  int64_t elements = 1;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.dims[axis] > 1) elements = std::max(elements, view.dims[axis] * view.strides[axis]);
  }
  return elements * format_of(view.type).bytes;
}

bool is_well_formed(const ref::View& view) {
  int64_t inner = 1;
  for (const Axis& axis : sorted_axes(view)) {
    if (axis.stride < inner || __builtin_mul_overflow(axis.stride, axis.size, &inner)) return false;
  }
  return true;
}

void for_each_run(const ref::View& view,
                  const std::function<void(size_t offset, size_t bytes)>& visit) {
  const size_t element = format_of(view.type).bytes;
  if (extent_bytes(view) == view.elements() * element) return visit(0, extent_bytes(view));
  const std::vector<Axis> axes = sorted_axes(view);
  std::span<const Axis> outer = axes;
  int64_t run = 1;
  for (; !outer.empty() && outer[0].stride == run; outer = outer.subspan(1)) run *= outer[0].size;
  ref::Index counts{};
  int64_t offset = 0;
  for (size_t carried = 0; carried == 0 || carried < outer.size();) {
    visit(offset * element, run * element);
    if (outer.empty()) return;
    for (carried = 0; carried < outer.size(); ++carried) {
      offset += outer[carried].stride;
      if (++counts[carried] < outer[carried].size) break;
      offset -= outer[carried].stride * std::exchange(counts[carried], 0);
    }
  }
}

}  // namespace benchrnn
