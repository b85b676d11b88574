#include "driver/onnx/indexing.hpp"

#include <algorithm>
#include <cmath>

namespace benchrnn::onnx {

int64_t elements_of(const Dims& dims) {
  const std::optional<int64_t> count = count_of(dims);
  if (!count) throw Unknown();
  return *count;
}

void require_fixed(const Dims& dims) { require(count_of(dims).has_value()); }

Dims row_major_strides(const Dims& dims) {
  require_fixed(dims);
  Dims strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
  return strides;
}

Value strided(const ValuePointer& source, const Dims& dims, const Dims& strides, int64_t offset) {
  require_fixed(dims);
  // From the innermost. Axes that follow on from each other are merged, to save divisions.
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (dims[axis] == 1) continue;
    if (!axes.empty() && strides[axis] == axes.back().first * axes.back().second) {
      axes.back().first *= dims[axis];
    } else {
      axes.emplace_back(dims[axis], strides[axis]);
    }
  }
  const auto at = [source, axes, offset](int64_t index) {
    int64_t place = offset;
    for (const auto& [size, stride] : axes) {
      const int64_t outer = index < size ? 0 : index / size;
      place += (index - outer * size) * stride;
      index = outer;
    }
    return source->at(place);
  };
  return {source->type, dims, at, source->cost + 1};
}

Value reshaped(const Value& source, Dims dims) {
  require(!source.is_constant() || elements_of(dims) == elements_of(*source.dims));
  return {source.type, std::move(dims), source.at, source.cost};
}

Dims common_shape(Dims left, Dims right) {
  if (left.size() < right.size()) std::swap(left, right);
  for (size_t back = 1; back <= right.size(); ++back) {
    int64_t& size = left[left.size() - back];
    const int64_t other = right[right.size() - back];
    require(size == other || size == 1 || other == 1);
    if (size == 1) size = other;
  }
  return left;
}

Value broadcast(const ValuePointer& source, const Dims& dims) {
  require(source->is_constant() && common_shape(*source->dims, dims) == dims);
  Dims own = *source->dims;
  own.insert(own.begin(), dims.size() - own.size(), 1);
  Dims strides = row_major_strides(own);
  for (size_t axis = 0; axis < dims.size(); ++axis) strides[axis] *= own[axis] == 1 ? 0 : 1;
  return strided(source, dims, strides, 0);
}

Value concatenated(std::span<const ValuePointer> parts, size_t axis) {
  Value whole{parts[0]->type, parts[0]->dims};
  Dims& dims = *whole.dims;
  dims[axis] = 0;
  Dims starts{0};  // of each part within one run of the axis, in elements
  for (const ValuePointer& part : parts) {
    require(part != nullptr && part->is_constant() && part->rank() == whole.rank());
    Dims others = *part->dims;
    dims[axis] += others[axis];
    starts.push_back(dims[axis] * row_major_strides(dims)[axis]);
    others[axis] = dims[axis];
    require(others == dims);
    whole.cost = std::max(whole.cost, part->cost + 1);
  }
  whole.at = [starts, parts = std::vector(parts.begin(), parts.end())](int64_t index) {
    const int64_t run = index / starts.back(), inside = index % starts.back();
    const size_t part = std::ranges::upper_bound(starts, inside) - starts.begin() - 1;
    return parts[part]->at(run * (starts[part + 1] - starts[part]) + inside - starts[part]);
  };
  return whole;
}

Value gathered(const ValuePointer& source, const ValuePointer& indices, size_t axis) {
  Dims dims = *source->dims;
  const int64_t size = dims[axis], inner = row_major_strides(dims)[axis];
  const int64_t count = elements_of(*indices->dims);
  dims.insert(dims.erase(dims.begin() + static_cast<int64_t>(axis)), indices->dims->begin(),
              indices->dims->end());
  require_fixed(dims);
  const auto at = [=](int64_t index) -> double {
    double chosen = indices->at(index / inner % count);
    if (chosen < 0) chosen += static_cast<double>(size);
    if (!(chosen >= 0 && chosen < static_cast<double>(size))) return NAN;
    const int64_t run = index / inner / count;
    return source->at((run * size + static_cast<int64_t>(chosen)) * inner + index % inner);
  };
  return {source->type, dims, at, source->cost + indices->cost + 1};
}

}  // namespace benchrnn::onnx
