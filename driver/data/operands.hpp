// The buffers of one run, and the checks on them that need no reference.
#pragma once

#include <optional>
#include <string>

#include "driver/data/buffer.hpp"
#include "driver/data/layout.hpp"

namespace benchrnn {

struct Damage {
  ref::Tensor tensor;
  std::string_view what;  // reads on from the tensor's name
};

class Operands {
 public:
  // The outputs and all padding are poisoned; the inputs are left to be filled.
  Operands(const Views& shapes, size_t alignment, const BufferStyle& style);

  [[nodiscard]] const Views& views() const { return views_; }
  [[nodiscard]] const BufferStyle& style() const { return style_; }
  [[nodiscard]] std::span<std::byte> bytes(ref::Tensor tensor) const {
    return buffers_[tensor].bytes();
  }

  // Takes the inputs, and the parameters' gradients if they are to be added to.
  void copy_inputs_from(const Operands& other, bool with_gradients);
  // Remembers the inputs, for find_damage.
  void seal();
  // A changed input, or a write outside a tensor's elements.
  [[nodiscard]] std::optional<Damage> find_damage() const;
  // The first output that is not the same bit for bit.
  [[nodiscard]] std::optional<ref::Tensor> find_difference(const Operands& other) const;

 private:
  void for_each_gap(ref::Tensor tensor,
                    const std::function<void(std::span<std::byte>)>& visit) const;

  Views views_;
  BufferStyle style_;
  ref::PerTensor<Buffer> buffers_;
};

}  // namespace benchrnn
