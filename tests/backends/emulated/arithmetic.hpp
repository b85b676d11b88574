// Where, and to what, the emulated kernel rounds, and how it adds. All else is computed in f32.
#pragma once

#include <span>

#include "benchrnn/backend.h"
#include "planted_bug.hpp"
#include "precision.hpp"
#include "variant.hpp"
#include "vector.hpp"

namespace test_backend {

struct Arithmetic {
  // A state, a gate, a gate's gradient, or an operand of a product.
  [[nodiscard]] Vector stored(const Vector& values) const;
  [[nodiscard]] Vector stored_cell(const Vector& values) const;
  // The gradient of a state, as it passes between steps and layers.
  [[nodiscard]] Vector stored_gradient(const Vector& values) const;
  [[nodiscard]] Vector stored_as(benchrnn_type type, const Vector& values) const;

  [[nodiscard]] Vector quantize(const Vector& values) const;
  [[nodiscard]] Vector saturate(const Vector& codes) const;
  // A sum of codes holds the shift once for each term.
  [[nodiscard]] Vector dequantize(const Vector& codes, float terms = 1) const;

  [[nodiscard]] Vector multiply_add(const Vector& left, const Vector& right, Vector addend) const;
  // start + Σ factors[k] · rows[k], in the variant's order.
  [[nodiscard]] Vector sum(Hook accumulator, std::span<const float> factors,
                           std::span<const Vector> rows, Vector start) const;

  const benchrnn_problem& problem;
  Variant variant;
  PlantedBug& bug;
};

}  // namespace test_backend
