#include "driver/data/operands.hpp"

#include <algorithm>
#include <cstring>

#include "driver/data/lines.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

// XORs the elements with `mask`: all of them, or those at even places.
template <class Bits>
void flip(std::span<std::byte> bytes, Bits mask, bool flips_all) {
  auto* const elements = reinterpret_cast<Bits*>(bytes.data());
  const Bits odd_mask = flips_all ? mask : 0;
  ref::in_pieces(bytes.size() / sizeof(Bits), 1 << 18, [=](int64_t first, int64_t last) {
    const std::span piece(elements + first, elements + last);
    const std::array masks{mask, odd_mask};
    for (size_t pair = 0; pair < piece.size() / 2; ++pair) {
      piece[2 * pair] ^= masks[0];
      piece[2 * pair + 1] ^= masks[1];
    }
    if (piece.size() % 2 == 1) piece.back() ^= mask;
  });
}

void write_initial_gradient(const InitialGradient& initial, const ref::View& view) {
  write_lines(view, [&](int64_t line, const ref::Index& /*index*/, std::span<float> values) {
    const float factor = initial.by_line[line];
    for (size_t at = 0; at < values.size(); ++at) values[at] = factor * initial.by_channel[at];
  });
}

}  // namespace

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
      poison_gaps(tensor);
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

void Operands::copy_from(const Operands& other, const std::function<bool(Tensor)>& is_wanted) {
  for (const Tensor tensor : ref::kTensors) {
    if (!views_[tensor] || !is_wanted(tensor)) continue;
    for_each_run(views_[tensor], [&](size_t offset, size_t size) {
      std::memcpy(views_[tensor].data + offset, other.views_[tensor].data + offset, size);
    });
  }
}

void Operands::copy_inputs(const Operands& other) {
  copy_from(other, [](Tensor tensor) { return !ref::is_output(tensor); });
}

void Operands::toggle_decoy() const {
  for (const Tensor tensor : ref::kTensors) {
    if (!views_[tensor] || ref::is_output(tensor)) continue;
    // If sources and weights both changed all their signs, their products would stay the same.
    const bool flips_all = ref::role_of(tensor) == ref::Role::parameter;
    for_each_run(views_[tensor], [&](size_t offset, size_t size) {
      const std::span run = bytes(tensor).subspan(offset, size);
      switch (format_of(views_[tensor].type).bytes) {
        case 4: return flip<uint32_t>(run, 0x8000'0000, flips_all);
        case 2: return flip<uint16_t>(run, 0x8000, flips_all);
        default: return flip<uint8_t>(run, 0xFF, flips_all);
      }
    });
  }
}

void Operands::move_to_front() {
  style_.guarded_end = GuardedEnd::front;
  for (const Tensor tensor : ref::kTensors) {
    if (!views_[tensor]) continue;
    buffers_[tensor].move_to_front(!ref::is_output(tensor));
    views_[tensor].data = bytes(tensor).data();
  }
}

void Operands::reset_outputs(const InitialGradients& initial) const {
  for (const Tensor tensor : ref::kTensors) {
    if (!views_[tensor] || !ref::is_output(tensor)) continue;
    if (initial[tensor].by_line.empty()) {
      buffers_[tensor].fill_with_poison();
    } else {
      poison_gaps(tensor);
    }
  }
  write_initial_gradients(initial);
}

void Operands::write_initial_gradients(const InitialGradients& initial) const {
  for (const Tensor tensor : ref::kTensors) {
    if (!initial[tensor].by_line.empty()) write_initial_gradient(initial[tensor], views_[tensor]);
  }
}

void Operands::poison_gaps(Tensor tensor) const {
  for_each_gap(
      tensor, [&](std::span<std::byte> gap) { std::ranges::fill(gap, buffers_[tensor].poison()); });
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

uint64_t Operands::digest() const {
  uint64_t sum = 0;
  for (const Tensor tensor : ref::kTensors) {
    if (views_[tensor] && ref::is_output(tensor)) sum += buffers_[tensor].digest();
  }
  return sum;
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
