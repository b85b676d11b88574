// The buffers of one run, and the checks on them that need no reference.
#pragma once

#include <optional>
#include <string>

#include "driver/data/buffer.hpp"
#include "driver/data/initial_gradient.hpp"
#include "driver/data/layout.hpp"

namespace benchrnn {

struct Damage {
  ref::Tensor tensor;
  std::string_view what;  // reads on from the tensor's name
};

// Whether a backend adds to the tensor, and does not replace it.
inline bool is_added_to(const Case& c, ref::Tensor tensor) {
  return ref::is_gradient(tensor) && ref::role_of(tensor) == ref::Role::parameter &&
         !c.overwrites();
}

class Operands {
 public:
  // The outputs and all padding are poisoned; the inputs are left to be filled.
  Operands(const Views& shapes, size_t alignment, const BufferStyle& style);

  [[nodiscard]] const Views& views() const { return views_; }
  [[nodiscard]] const BufferStyle& style() const { return style_; }
  [[nodiscard]] const Buffer& buffer(ref::Tensor tensor) const { return buffers_[tensor]; }
  [[nodiscard]] std::span<std::byte> bytes(ref::Tensor tensor) const {
    return buffers_[tensor].bytes();
  }

  // Takes the elements of those tensors.
  void copy_from(const Operands& other, const std::function<bool(ref::Tensor)>& is_wanted);
  void copy_inputs(const Operands& other);
  // Changes every input into a decoy, which has other signs. A second call changes them back.
  void toggle_decoy() const;
  // Puts each buffer against the guard before it. The outputs must then be reset.
  void move_to_front();
  // Poisons the outputs, but for the gradients that have initial values.
  void reset_outputs(const InitialGradients& initial) const;
  void write_initial_gradients(const InitialGradients& initial) const;

  // Remembers the inputs, for find_damage.
  void seal();
  // A changed input, or a write outside a tensor's elements.
  [[nodiscard]] std::optional<Damage> find_damage() const;
  // Of all the outputs.
  [[nodiscard]] uint64_t digest() const;
  // The first output that is not the same bit for bit.
  [[nodiscard]] std::optional<ref::Tensor> find_difference(const Operands& other) const;

 private:
  void poison_gaps(ref::Tensor tensor) const;
  void for_each_gap(ref::Tensor tensor,
                    const std::function<void(std::span<std::byte>)>& visit) const;

  Views views_;
  BufferStyle style_;
  ref::PerTensor<Buffer> buffers_;
};

}  // namespace benchrnn
