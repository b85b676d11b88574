// A weight gradient transpose(X) G costs as much as the primitive itself. Its product with a thin
// random matrix R, transpose(X) (G R), costs little and shows a single wrong element just the same.
// Column c of R adds the channels c, c + columns, c + 2 columns and so on, each times a multiplier.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ref/outer_products.hpp"
#include "ref/route.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

// The sketches of all parameters' gradients, with the sizes of the terms that they add up.
class Sketch {
 public:
  explicit Sketch(const ref::Problem& problem);

  // Adds the rows that the tape holds.
  void add(const ref::Tape& tape, const ref::Route& route);
  // Moves the other's sums into this one.
  void absorb(Sketch& other);

  [[nodiscard]] const std::vector<ref::Term>& terms() const { return terms_; }
  // Distinct, of either sign, and of size 1 to 2.
  [[nodiscard]] const std::vector<double>& multipliers() const { return multipliers_; }
  // A term without an operand is cheap, and has a column for each channel.
  [[nodiscard]] int64_t columns(size_t term) const;
  [[nodiscard]] std::span<const double> line(int64_t stacked_layer, size_t term,
                                             int64_t input) const;
  // Each channel's summed squares.
  [[nodiscard]] std::span<const double> energies(int64_t stacked_layer, int series) const;
  // Likewise, of the gradient that each hidden channel carries from step to step.
  [[nodiscard]] std::span<const double> carried_energies(int64_t stacked_layer) const;
  // The summed squares of all products of the term.
  [[nodiscard]] double energy(int64_t stacked_layer, size_t term) const;

 private:
  [[nodiscard]] int64_t folded(int64_t width) const;
  [[nodiscard]] double* at(int64_t stacked_layer, size_t offset) const;
  void add_energies(int64_t stacked_layer, const ref::LayerTape& tape, const ref::Route& route,
                    int64_t position);
  void add_products(int64_t stacked_layer, const ref::LayerTape& tape, int gradient, int64_t first,
                    int64_t count);

  std::vector<ref::Term> terms_;
  int64_t block_;  // the most channels in a column
  std::vector<double> multipliers_;
  std::array<int64_t, ref::kMaxSeries> widths_{};  // 0 for a series that no term uses
  // In Lanes, within a layer. A term's sums follow one Lanes for its energy.
  std::array<size_t, ref::kMaxSeries> energy_offsets_{};
  std::vector<size_t> term_offsets_;
  int64_t hidden_channels_;
  size_t carried_offset_ = 0, layer_size_ = 0;
  ref::LaneArray sums_, columns_;
  ref::OuterProducts products_;
};

}  // namespace benchrnn
