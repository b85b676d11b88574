#include "driver/data/operands.hpp"

#include <algorithm>
#include <cstring>

namespace benchrnn {

using ref::Tensor;

Operands::Operands(const Views& shapes, size_t alignment, const BufferStyle& style)
    : views_(shapes), style_(style) {
  for (const Tensor tensor : ref::kTensors) {
    ref::View& view = views_[tensor];
    if (!view) continue;
    BufferStyle own = style;
    // All ones would be -1, which an s8 state often is.
    if (view.type == ref::Type::s8 && own.poison == BufferStyle().poison)
      own.poison = std::byte{0x80};
    buffers_[tensor] =
        Buffer(extent_bytes(view), std::max(alignment, format_of(view.type).bytes), own);
    view.data = bytes(tensor).data();
    if (ref::is_output(tensor)) {
      buffers_[tensor].fill_with_poison();
    } else {
      for_each_gap(tensor, [&](std::span<std::byte> gap) { std::ranges::fill(gap, own.poison); });
    }
  }
}

void Operands::for_each_gap(Tensor tensor,
                            const std::function<void(std::span<std::byte>)>& visit) const {
  size_t covered = 0;
  for_each_run(views_[tensor], [&](size_t offset, size_t size) {
    visit(bytes(tensor).subspan(covered, offset - covered));
    covered = offset + size;
  });
  visit(bytes(tensor).subspan(covered));
}

void Operands::copy_inputs_from(const Operands& other, bool with_gradients) {
  for (const Tensor tensor : ref::kTensors) {
    const bool is_added_to = with_gradients && ref::role_of(tensor) == ref::Role::parameter;
    if (!views_[tensor] || (ref::is_output(tensor) && !is_added_to)) continue;
    for_each_run(views_[tensor], [&](size_t offset, size_t size) {
      std::memcpy(views_[tensor].data + offset, other.views_[tensor].data + offset, size);
    });
  }
}

void Operands::seal() {
  for (const Tensor tensor : ref::kTensors) {
    if (views_[tensor] && !ref::is_output(tensor)) buffers_[tensor].seal();
  }
}

std::optional<Damage> Operands::find_damage() const {
  for (const Tensor tensor : ref::kTensors) {
    if (!views_[tensor]) continue;
    if (!buffers_[tensor].are_bands_intact()) return Damage{tensor, "was written out of bounds"};
    if (!ref::is_output(tensor)) {
      if (!buffers_[tensor].is_as_sealed()) return Damage{tensor, "is an input, and was modified"};
      continue;
    }
    bool is_intact = true;
    for_each_gap(tensor, [&](std::span<std::byte> gap) {
      is_intact = is_intact && is_all(gap, buffers_[tensor].poison());
    });
    if (!is_intact) return Damage{tensor, "was written in its stride padding"};
  }
  return std::nullopt;
}

std::optional<Tensor> Operands::find_difference(const Operands& other) const {
  for (const Tensor tensor : ref::kTensors) {
    if (!views_[tensor] || !ref::is_output(tensor)) continue;
    bool is_same = true;
    for_each_run(views_[tensor], [&](size_t offset, size_t size) {
      is_same = is_same && std::memcmp(views_[tensor].data + offset,
                                       other.views_[tensor].data + offset, size) == 0;
    });
    if (!is_same) return tensor;
  }
  return std::nullopt;
}

}  // namespace benchrnn
