// The parameters' gradients, as sums over steps and rows, with what is needed to bound their error.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ref/route.hpp"
#include "ref/sketch.hpp"
#include "ref/tape.hpp"

namespace benchrnn::ref {

// Of each channel of a series, over steps and rows.
struct Moments {
  std::span<const double> sum, energy;
  std::span<const double> noise;  // squared distance from the draws, over the rows that have draws
};

// The lines of a parameter's gradient that one term fills: one for each channel of its operand.
struct TermLines : MatrixLines {
  int64_t count;
};
TermLines term_lines(const View& gradient, const Term& term, int64_t stacked_layer);

// Sums over steps and rows of one squared norm of a term's operand x times one of its gradient g.
// They show how far the two are large at the same steps.
struct Coupling {
  double energy;          // x's energy times g's
  double gradient_noise;  // x's energy times g's noise
  double operand_noise;   // x's noise times g's energy
};

class GradientSums {
 public:
  GradientSums(const Problem& problem, const Sketch& sketch);

  void add(int64_t stacked_layer, const LayerTape& tape, const Block& block, const Route& route);
  // Moves the other's sums into this one.
  void absorb(GradientSums& other);

  [[nodiscard]] const Sketch& sketch() const { return sketch_; }
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  [[nodiscard]] Columns columns(int64_t stacked_layer, int series) const;
  [[nodiscard]] Moments moments(int64_t stacked_layer, int series) const;
  [[nodiscard]] Coupling coupling(int64_t stacked_layer, size_t term) const;
  // One input's row of transpose(X) G R, for a term whose operand is not kOnes.
  [[nodiscard]] std::span<const double> product(int64_t stacked_layer, size_t term,
                                                int64_t input) const;

 private:
  struct Offsets {
    std::array<size_t, kMaxSeries> moments{};
    std::array<size_t, 4 * kMaxGates + 1> products{};  // each after one Lanes for its Coupling
  };

  // Of one series at one position, in each exact lane.
  struct Norms {
    Lanes energy{}, noise{};
  };

  [[nodiscard]] int64_t panels(int64_t stacked_layer, int series) const;
  Norms add_moments(int64_t stacked_layer, int series, ConstChannels channels, const Block& block,
                    const Lanes& counted, const Lanes& shares);
  void add_couplings(int64_t stacked_layer, const std::array<Norms, kMaxSeries>& norms);
  void add_products(int64_t stacked_layer, int gradient, const LayerTape& tape, const Block& block,
                    int64_t first, int64_t count);

  const Sketch& sketch_;
  std::vector<Term> terms_;
  std::array<int64_t, kMaxSeries> widths_{};  // 0 for a series that no term uses
  std::array<bool, kMaxSeries> is_multiplied_{};
  std::vector<Offsets> offsets_;  // in Lanes
  LaneArray sums_, folded_, panels_;
};

}  // namespace benchrnn::ref
