// One round of noisy runs of one row (Monte Carlo arithmetic). Lane 0 is exact, and each other lane
// errs wherever a correct kernel may. Their distance from lane 0 is σ.
//
// An error depends on the run and on the value alone, as real rounding does. Equal values err
// alike, a slow state can stick, and no row affects another.
#pragma once

#include <vector>

#include "driver/check/divergence.hpp"
#include "driver/check/follower.hpp"
#include "driver/check/noise_model.hpp"
#include "driver/check/product_noise.hpp"

namespace benchrnn {

class NoisyRuns final : public Follower {
 public:
  NoisyRuns(const NoiseModel& noise, WeightSizeCache& sizes, const ref::Block& block, Kinks kinks,
            int round);

  void multiply_add(const ref::Matrix& matrix, ref::Flow flow, ref::ConstChannels input,
                    ref::Channels output) override;
  void activate(ref::Activation function, ref::Channels values, double linear_scale) override;
  void differentiate_relu(ref::Channels inputs) override;
  // A value that is too large for the format becomes NaN.
  void round(ref::Channels values, const ref::Format& format) override;
  void quantize(ref::Channels values) override;

  // Near 1, and different for each run. Rounding value * scale makes each run err in its own way.
  static ref::Lanes scales(int round);
  // The kinks that the runs took from either side.
  [[nodiscard]] const std::vector<Kink>& open_kinks() const { return open_kinks_; }
  [[nodiscard]] const Divergence& divergence() const { return divergence_; }

 private:
  // In [-1, 1), and 0 in lane 0. `use` tells apart the errors of one value.
  [[nodiscard]] ref::Lanes noise_of(const ref::Lanes& value, uint64_t use) const;
  void round_scaled(ref::Channels values, const ref::Format& format, const ref::Lanes& scales);

  const NoiseModel& noise_;
  WeightSizeCache& sizes_;
  Kinks kinks_;
  bool adds_in_order_;
  std::array<uint64_t, ref::kLanes> keys_{};
  ref::Lanes scales_, gate_scales_;
  std::vector<ref::Lanes> before_;
  std::vector<Kink> open_kinks_;
  Divergence divergence_;
};

}  // namespace benchrnn
