// One round of noisy runs of one row (Monte Carlo arithmetic). Lane 0 is exact, and each other lane
// errs wherever a correct kernel may. Their distance from lane 0 is σ.
//
// An error depends on the run and on the value alone, as real rounding does. Equal values err
// alike, a slow state can stick, and no row affects another. In the last round it depends on the
// channel too, as it does where a kernel has other code for the tail of a vector.
#pragma once

#include <vector>

#include "driver/check/divergence.hpp"
#include "driver/check/follower.hpp"
#include "driver/check/noise_model.hpp"
#include "driver/check/product_noise.hpp"

namespace benchrnn {

class NoisyRuns final : public Follower {
 public:
  // Of seven runs each. A second look ends early once it has passed.
  static constexpr int kRounds = 5;

  NoisyRuns(const NoiseModel& noise, WeightSizeCache& sizes, const ref::Block& block, Kinks kinks,
            int round);

  void multiply_add(const ref::Matrix& matrix, ref::Flow flow, ref::ConstChannels input,
                    ref::Channels output) override;
  void activate(const ref::ClippedFunction& function, ref::Channels values,
                double linear_scale) override;
  void rectify(ref::Channels values) override;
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
  // Each kind of error has its own random numbers.
  enum class Use : uint8_t { sum, jump, activation };
  // Adds up to sizes_[at] to each run of values[at], with either sign. The share that is added
  // depends on the run, the use and the value, taken to f32's precision.
  void perturb(ref::Channels values, Use use) const;
  // Each value's σ, in sizes_.
  std::span<double> sigmas_of(ref::ConstChannels values);
  // For each value, how far the function departs from a straight line within reach of it.
  std::vector<double> bends_of(const ref::ClippedFunction& function, ref::ConstChannels values);
  void diverge();
  void round_scaled(ref::Channels values, const ref::Format& format, const ref::Lanes& scales);

  const NoiseModel& noise_;
  WeightSizeCache& weight_sizes_;
  Kinks kinks_;
  bool adds_in_order_, varies_by_channel_;
  std::array<uint32_t, ref::kLanes> keys_{};
  std::vector<double> sizes_;
  ref::Lanes scales_, gate_scales_;
  std::vector<ref::Lanes> before_, product_;
  std::vector<Kink> open_kinks_;
  Divergence divergence_;
  double relu_energy_ = 0;
};

}  // namespace benchrnn
