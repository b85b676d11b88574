// What one gate of one layer's gradient should hold, and the error that it may have. It is the sum
// over steps and rows of x[input] * g[channel], so its error is x * (g's noise) + (x's noise) * g,
// and that of the summation.
#pragma once

#include <span>
#include <vector>

#include "driver/data/initial_gradient.hpp"
#include "ref/gradient_sums.hpp"

namespace benchrnn {

// Over all rows.
struct SummedSteps {
  double count;
  double probed_share;  // that had draws
};

class TermNoise {
 public:
  // One input's sketched columns.
  struct Line {
    [[nodiscard]] double expected(size_t column) const {
      return sums[column] + start * noise.initial_sum_[column];
    }
    [[nodiscard]] double variance(size_t column) const {
      const double g_energy = noise.g_energy_[column];
      const double size = x_energy * g_energy + start * start * noise.initial_energy_[column];
      return x_under_noise * noise.g_noise_[column] + x_noise * g_energy + noise.summation_ * size +
             (noise.summation_ + noise.shared_) * sums[column] * sums[column] + noise.floor_;
    }

    const TermNoise& noise;
    std::span<const double> sums;  // without what the gradient started from
    double start, x_energy, x_under_noise, x_noise;
  };

  TermNoise(const ref::GradientSums& sums, int64_t stacked_layer, size_t term,
            const ref::View& gradient, const InitialGradient& initial, SummedSteps steps);

  [[nodiscard]] const ref::Columns& columns() const { return columns_; }
  // `line` is the input's line of the gradient.
  [[nodiscard]] Line of_input(int64_t input, int64_t line) const;

 private:
  using Values = std::vector<double>;

  void estimate_operand(const ref::Moments& g, SummedSteps steps);

  const ref::GradientSums& sums_;
  int64_t stacked_layer_;
  size_t term_index_;
  const ref::Term& term_;
  const InitialGradient& initial_;
  ref::Columns columns_;

  Values x_energy_{1}, x_noise_{0};  // by input
  ref::Coupling overlaps_{1, 1, 1};
  Values g_energy_, g_noise_, initial_sum_, initial_energy_, bias_row_;  // by column
  double summation_ = 0, shared_ = 0, floor_ = 0;
};

}  // namespace benchrnn
