#include "memory_bugs.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace test_backend {
namespace {

// A write stores zeros, as a vector's masked-off lanes would.
void touch(memory_bugs::Access access, volatile std::byte* first, int64_t bytes) {
  for (volatile std::byte* byte = first; byte != first + bytes; ++byte) {
    if (access == memory_bugs::Access::write) {
      *byte = std::byte{0};
    } else {
      [[maybe_unused]] const std::byte seen = *byte;
    }
  }
}

// Elements are little-endian.
void flip_last_bit(std::byte* element) { *element ^= std::byte{1}; }

}  // namespace

bool has_padding(const benchrnn_tensor& layout) {
  size_t bytes = benchrnn::element_bytes(layout.type);
  for (int axis = 0; axis < layout.rank; ++axis) bytes *= layout.dims[axis];
  return benchrnn::span_bytes(layout) > bytes;
}

std::byte* padding_element(Site& site) {
  const TensorView& tensor = site.target();
  const int64_t size = tensor.element_bytes();
  std::vector<bool> used(benchrnn::span_bytes(tensor.layout()) / size);
  Region::whole(tensor).for_each(
      [&](const Index& index) { used[(tensor.address(index) - tensor.data()) / size] = true; });
  std::vector<int64_t> gaps;
  for (int64_t offset = 1; offset < std::ssize(used); ++offset) {
    if (used[offset - 1] && !used[offset]) gaps.push_back(offset);
  }
  return tensor.data() + (gaps[site.position(std::ssize(gaps))] * size);
}

namespace memory_bugs {

Plant overrun(Access access, int64_t distance) {
  return [=](Site& site) {
    const TensorView& tensor = site.target();
    const std::span<std::byte> buffer =
        site.scratch.empty() ? std::span(tensor.data(), benchrnn::span_bytes(tensor.layout()))
                             : site.scratch;
    const int64_t size = tensor.element_bytes();
    const int64_t offset =
        distance < 0 ? distance * size : std::ssize(buffer) + ((distance - 1) * size);
    touch(access, buffer.data() + offset, size);
  };
}

void read_after(Site& site) {
  const TensorView& tensor = site.target();
  int64_t extent = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    extent = std::max(extent, tensor.size(axis) * tensor.layout().strides[axis]);
  }
  touch(Access::read, tensor.data() + (extent * tensor.element_bytes()), tensor.element_bytes());
}

void write_padding(Site& site) {
  touch(Access::write, padding_element(site), site.target().element_bytes());
}

void modify_input(Site& site) { flip_last_bit(site.target().address(site.element())); }

void modify_copy(Site& site) {
  flip_last_bit(&site.scratch[site.position(std::ssize(site.scratch))]);
}

void add_scratch(Site& site) {
  float leftover = 0;
  std::memcpy(&leftover, site.scratch.data(), sizeof leftover);
  const Index index = site.element();
  site.target().set(index, site.target().get(index) + leftover);
}

// Any two consecutive runs differ.
void vary_between_runs(Site& site) {
  if (site.earlier_loads % 2 == 0) flip_last_bit(site.target().address(site.element()));
}

}  // namespace memory_bugs
}  // namespace test_backend
