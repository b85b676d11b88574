// The second look at a gate of a parameter's gradient: some or all of its elements, one by one.
// Each noisy run adds an element's terms in f32, one after another, as the least accurate correct
// kernel does. A term that repeats, as it does in padding, then rounds the same way each time.
#pragma once

#include <vector>

#include "driver/check/divergence.hpp"
#include "driver/check/gate.hpp"
#include "driver/check/product_noise.hpp"

namespace benchrnn {

class GateElements {
 public:
  // The elements of these sketched columns, or all if there is none.
  GateElements(const Gate& gate, std::span<const Offender> columns);

  [[nodiscard]] const Gate& gate() const { return gate_; }

  void start_round(int round);
  // Adds one row, whose noisy runs the tape holds. `inflow` is that of its states.
  void add(const ref::LayerTape& tape, int64_t positions, double inflow);
  const Mismatch& finish_round(const Divergence& divergence, const BoundVisitor& visit_bound);

 private:
  struct Element {
    int64_t input, channel;
    double exact = 0;  // without the start
    Floats runs{};     // with it and the offset, and scaled
    // The runs add row by row. Taken step by step, equal rows make far larger partial sums, which
    // round more coarsely. Sums over groups of steps show how large, and that is the next offset.
    std::array<float, 16> groups{};
    double offset = 0;
  };

  const Gate& gate_;
  bool is_whole_;
  std::vector<Element> elements_;
  Comparison comparison_{NoiseModel::kGradientDeviations, gate_.noise.resolution()};
  ref::Lanes scales_{};
  double inflow_energy_ = 0;  // what an element's terms would have, were no gate closed
};

}  // namespace benchrnn
