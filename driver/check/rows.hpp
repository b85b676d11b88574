// Compares the outputs that belong to one batch row with the reference's.
#pragma once

#include <vector>

#include "driver/check/comparison.hpp"
#include "driver/check/divergence.hpp"
#include "driver/check/noise_model.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

// The size of what flows into a row's states, and into its gradients.
struct Inflow {
  double forward = 0, backward = 0;
};
Inflow inflow_of(const ref::Model& model, int64_t row);

class RowComparison {
 public:
  explicit RowComparison(const NoiseModel& noise, const BoundVisitor& visit_bound = {});

  // With the row in one lane of the tape, and the floor as its noise. See Follower::ties.
  Findings quick(const ref::Tape& tape, int lane, int64_t row, const std::vector<bool>& ties = {});
  // With the next round of the row's noisy runs on the tape.
  Findings with_runs(const ref::Tape& tape, int64_t row, const Divergence& divergence);
  // The summed squared errors over σ², as of the last call.
  [[nodiscard]] double distance() const { return distance_; }

 private:
  // An int8 problem's levels, in a tensor's units.
  struct Levels {
    double step = 0, of_zero = 0;
    double slack = 0;  // what rounding to them may add; 0 for a tensor that is not rounded
  };

  void read_slice(ref::ConstChannels computed, int lane);
  // The number of steps that a direction takes before the slice at hand.
  [[nodiscard]] int64_t position(bool is_reversed) const;
  [[nodiscard]] double variance_of_divergence() const;
  [[nodiscard]] Offender describe(size_t channel) const;
  Findings compare(const ref::Tape& tape, int lane, bool has_runs);
  void compare_tensor(const ref::Series& output, int lane, bool has_runs, Comparison& comparison);

  const NoiseModel& noise_;
  const ref::Model& model_ = noise_.model;
  std::vector<ref::Tensor> tensors_;
  std::vector<Comparison> comparisons_;  // by tensor
  Inflow inflow_;
  Divergence divergence_;
  std::vector<bool> ties_;
  double distance_ = 0;

  // The slice at hand.
  ref::Tensor tensor_{};
  int64_t row_ = 0, index_ = 0;
  Floor floor_{};
  Levels levels_;
  Slice slice_;
  std::vector<double> got_;
};

}  // namespace benchrnn
