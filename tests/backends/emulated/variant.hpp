// The choices on which correct kernels differ. The first value of each is the plain kernel's.
#pragma once

#include <cstdint>
#include <string>

#include "draw.hpp"

namespace test_backend {

struct Variant {
  // activations.cpp describes these. `fast` alone is not accurate to a few roundoffs of f32.
  enum class Activations : uint8_t { libm, eigen, mlas, onnxruntime, exp, exp2, fast };
  enum class Sums : uint8_t { sequential, lanes, blocked, split_k, pairwise };
  // (W·x + b) + U·h; one accumulator that starts at b; or one to which b is added at the end.
  enum class Bias : uint8_t { between, first, last };
  // What backward works from: gates in the storage type or in f32, or a second forward pass.
  // With `rounded`, forward too uses the gates in the storage type.
  enum class Gates : uint8_t { stored, f32, recomputed, rounded };
  // A weight's gradient is one sum taken row after row, one taken step after step, or a sum for
  // each step that is added to the gradient tensor's value.
  enum class Gradients : uint8_t { by_row, all_steps, per_step };

  // `words` are choices joined by '+'. "mixed" draws all but those that follow it.
  static Variant parse(const std::string& words, Draw draw);
  // "+choice" for each choice that is not the plain kernel's.
  [[nodiscard]] std::string suffix() const;

  Activations activations{};
  Sums sums{};
  Bias bias{};
  Gates gates{};
  Gradients gradients{};
  bool fma = false;
  bool stored_input = false;  // W·x is kept in the storage type
  bool f32_state = false;     // states are rounded as outputs and operands, but not between steps
  bool rounded_cell = false;  // an LSTM takes tanh of c as it is stored
  bool expanded = false;      // o + u·(h − o) for u·h + (1 − u)·o, and g − g² for g·(1 − g)
};

}  // namespace test_backend
