// A weight gradient transpose(X) G costs as much as the primitive itself. Its product with a thin
// random matrix R, transpose(X) (G R), costs little and shows a single wrong element just the same.
// Column c of R adds the channels c, c + columns, c + 2 columns and so on, each times a multiplier.
#pragma once

#include <array>
#include <vector>

#include "ref/route.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

// The sketches of all parameters' gradients, with the sizes of the terms that they add up.
struct Sketch {
  // An energy is a sum of squares over steps and rows.
  struct Layer {
    std::vector<std::vector<ref::Lanes>> sums;  // by term; each input's columns fill whole Lanes
    std::vector<double> term_energies;          // of all products of a term
    std::array<std::vector<double>, ref::kMaxSeries> energies;  // by series and channel
    // Of the gradient that a channel carries between steps; and of that times the least size of
    // the cell state, once and twice.
    std::array<std::vector<double>, 3> carried_energies;
  };

  explicit Sketch(const ref::Model& model);

  // Adds the rows that the tape holds.
  void add(const ref::Tape& tape, const ref::Route& route);
  // Moves the other's sums into this one.
  void absorb(Sketch& other);

  std::vector<ref::Term> terms;
  std::vector<int64_t> columns;     // by term; one without an operand has a column for each channel
  std::vector<double> multipliers;  // distinct, of either sign, and of size 1 to 2
  std::vector<Layer> layers;        // stacked

 private:
  void add_energies(Layer& layer, const ref::LayerTape& tape, const ref::Route& route) const;
  void add_products(Layer& layer, const ref::LayerTape& tape, int64_t first, int64_t count) const;
};

}  // namespace benchrnn
