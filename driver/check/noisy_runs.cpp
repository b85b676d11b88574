#include "driver/check/noisy_runs.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

#include "ref/random.hpp"

namespace benchrnn {
namespace {

using ref::Channels;
using ref::kLanes;
using ref::Lanes;

// A kernel's value may lie this many σ from the exact one.
constexpr double kReach = 8;
// The σ of a gate at which the runs have diverged.
constexpr double kLargeNoise = 1.0 / 8;

}  // namespace

NoisyRuns::NoisyRuns(const NoiseModel& noise, WeightSizeCache& sizes, const ref::Block& block,
                     Kinks kinks, int round)
    : Follower(noise.model, block, {kinks}, noise.follows),
      noise_(noise),
      weight_sizes_(sizes),
      kinks_(kinks),
      // Adding in order is slow, so the first round does without. Generated weights need none.
      adds_in_order_(round > 0 && model_.has_plain_weights()),
      varies_by_channel_(round + 1 == kRounds),
      scales_(scales(round)),
      // A kernel may round its states and not its gates, so the two must not share their errors.
      gate_scales_(scales(-1 - round)) {
  for (int lane = 0; lane < kLanes; ++lane) keys_[lane] = ref::key_of(round, lane) >> 8;
}

Lanes NoisyRuns::scales(int round) {
  Lanes scales;
  for (int lane = 0; lane < kLanes; ++lane)
    scales[lane] = 0.7 + 0.7 * ref::uniform(ref::key_of(round, lane));
  return scales;
}

void NoisyRuns::perturb(Channels values, Use use) const {
  const auto keys = keys_;
  const auto of_use = static_cast<uint32_t>(ref::key_of(use));
  const uint32_t per_channel = varies_by_channel_ ? 0x9e3779b9 : 0;
  double* runs = ref::as_doubles(values.data());
  for (size_t at = 0; at < values.size(); ++at, runs += kLanes) {
    const double exact = runs[0], size = sizes_[at] * 0x1p-31;
    const uint32_t salt = of_use + static_cast<uint32_t>(at) * per_channel;
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      // The finaliser of MurmurHash3.
      uint32_t bits = std::bit_cast<uint32_t>(static_cast<float>(runs[lane])) + keys[lane] + salt;
      bits = (bits ^ (bits >> 16)) * 0x85ebca6b;
      bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
      runs[lane] += static_cast<int32_t>(bits ^ (bits >> 16)) * size;
    }
    runs[0] = exact;
  }
}

std::span<double> NoisyRuns::sigmas_of(ref::ConstChannels values) {
  sizes_.resize(values.size());
  for (size_t at = 0; at < values.size(); ++at) {
    double squares = 0;
    for (int lane = 1; lane < kLanes; ++lane)
      squares += std::pow(values[at][lane] - values[at][0], 2);
    sizes_[at] = std::sqrt(squares * (1.0 / (kLanes - 1)));
  }
  return sizes_;
}

void NoisyRuns::multiply_add(const ref::Matrix& matrix, ref::Flow flow, ref::ConstChannels input,
                             Channels output) {
  product_.assign(output.size(), Lanes{});
  Follower::multiply_add(matrix, flow, input, product_);
  // A kernel may store the product before it adds to it.
  if (model_.is_low_precision()) round(product_, model_.storage());
  // In 16 bits the storage hides the order, unless the sum is very long.
  const bool is_in_order =
      adds_in_order_ && static_cast<double>(input.size()) * kRoundoff > model_.storage().roundoff();
  if (is_in_order) {
    before_.assign(output.begin(), output.end());
    multiply_add_in_order(matrix, flow, scales_, input, before_);
  }

  const bool is_forward = flow == ref::Flow::forward;
  const WeightSizes& sizes = is_forward ? weight_sizes_.of(matrix, input.size(), output.size())
                                        : weight_sizes_.of(matrix, output.size(), input.size());
  // An int8 kernel multiplies the shift in, and takes it out again in f32.
  const auto& grid = model_.problem.quantization;
  const double shift = grid ? grid->shift / grid->scale : 0;
  double energy = 0;
  for (size_t at = 0; at < input.size(); ++at) {
    energy += (input[at][0] * input[at][0] + shift * shift) *
              (is_forward ? sizes.by_input : sizes.by_output)[at];
  }
  const double of_sum = std::numbers::sqrt3 * summation_error(static_cast<double>(input.size()));
  // A kernel may also keep a part of the sum in the storage type.
  const double of_terms = of_sum + model_.storage().roundoff() / 2;
  sizes_.resize(output.size());
  for (size_t at = 0; at < output.size(); ++at) {
    output[at] += product_[at];
    const double exact = output[at][0];
    const double norm = std::sqrt(energy * (is_forward ? sizes.by_output : sizes.by_input)[at]);
    sizes_[at] = of_terms * norm + of_sum * std::max(std::abs(exact), std::abs(product_[at][0])) +
                 (norm > 0 ? 2 * model_.storage().underflow : 0);
    if (!is_in_order) continue;
    output[at] = before_[at];
    output[at][0] = exact;
  }
  perturb(output, Use::sum);
  if (model_.is_low_precision()) round(output, model_.storage());
}

std::vector<double> NoisyRuns::bends_of(const ref::ClippedFunction& function,
                                        ref::ConstChannels values) {
  std::vector<double> bends(values.size());
  if (function.is_smooth()) return bends;
  const std::span<const double> sigmas = sigmas_of(values);
  before_.resize(values.size());
  for (size_t at = 0; at < values.size(); ++at)
    before_[at] = values[at][0] + kReach * sigmas[at] * Lanes{0, -1, 1};
  function.apply(before_);
  for (size_t at = 0; at < values.size(); ++at)
    bends[at] = std::abs(before_[at][1] + before_[at][2] - 2 * before_[at][0]);
  return bends;
}

void NoisyRuns::activate(const ref::ClippedFunction& function, Channels values,
                         double linear_scale) {
  if (model_.problem.linear) {
    Follower::activate(function, values, linear_scale);
    return round(values, model_.storage());
  }
  // A few runs could all lie on one side of a kink or a step, and a kernel on the other.
  const std::vector<double> bends = bends_of(function, values);
  // With a σ near 1 the function is a jump, which a few runs could all miss. They go further out.
  for (double& size : sigmas_of(values)) size *= kReach * size / (size + 1);
  perturb(values, Use::jump);
  before_.assign(values.begin(), values.end());
  Follower::activate(function, values, linear_scale);

  const auto error = [&](size_t at) { return noise_.error_of(function.kind, values[at][0]); };
  // Two nearly equal gates may round apart, which a few runs' own rounding could miss.
  const double relative = model_.storage().roundoff() / 2;
  for (size_t at = 0; at < values.size(); ++at) {
    const double size = std::abs(values[at][0]);
    sizes_[at] = 0.7 * error(at) * std::max(size, 1.0) + relative * size + bends[at] / 2;
  }
  perturb(values, Use::activation);
  // The other half of the error's variance keeps one sign, on each side of 0.
  std::array<Lanes, 2> offsets{};
  for (const int side : {0, 1}) {
    for (int lane = 1; lane < kLanes; ++lane)
      offsets[side][lane] = ref::key_of(keys_[lane], function.kind, side) % 2 == 0 ? 0.4 : -0.4;
  }
  // The last term keeps an overflow's NaN.
  for (size_t at = 0; at < values.size(); ++at)
    values[at] += offsets[before_[at][0] > 0 ? 1 : 0] * error(at) + 0 * before_[at];
  if (model_.is_low_precision()) round_scaled(values, model_.storage(), gate_scales_);
  // A memory gate over 1 would make its state grow without end, so errors point inwards there.
  if (function.is_bounded())
    ref::transform(values, [](double value) { return std::min(value, 2 - value); });
  const std::span<const double> sigmas = sigmas_of(values);
  for (size_t at = 0; at < values.size(); ++at) {
    if (sigmas[at] > kLargeNoise * std::max(std::abs(values[at][0]), 1.0)) return diverge();
  }
}

void NoisyRuns::diverge() {
  // Through a peephole, the hidden cell state feeds back on itself.
  const bool is_hidden = !is_shown() || model_.problem.peephole;
  divergence_.merge({true, is_hidden ? site(0).position : Divergence::kNever});
}

// Just under 0, a few runs could all be cut off where a kernel is not. They keep their noise.
void NoisyRuns::rectify(Channels values) {
  sigmas_of(values);
  before_.assign(values.begin(), values.end());
  Follower::rectify(values);
  double noise = 0, energy = 0;
  for (size_t at = 0; at < values.size(); ++at) {
    const double exact = before_[at][0];
    noise += sizes_[at] * sizes_[at];
    energy += exact * exact;
    if (exact < 0 && -exact < kReach * sizes_[at])
      values[at] = values[at][0] + (before_[at] - exact);
  }
  // ReLU has no range to measure the noise by, so it is the size of the last few steps' inputs.
  relu_energy_ = std::max(energy, relu_energy_ / 16);
  if (noise > kLargeNoise * kLargeNoise / 4 * relu_energy_) diverge();
}

void NoisyRuns::differentiate_relu(Channels inputs) {
  for (double& size : sigmas_of(inputs)) size = kReach * (size + model_.storage().underflow);
  before_.assign(inputs.begin(), inputs.end());
  perturb(before_, Use::jump);
  Follower::differentiate_relu(inputs);
  for (size_t at = 0; at < inputs.size(); ++at) {
    const Lanes& moved = before_[at];
    // The last term keeps an overflow's NaN.
    inputs[at] = inputs[at][0] + 0 * moved;
    if (!(std::abs(moved[0]) < sizes_[at]) || shows_side(at)) continue;
    const auto known = std::ranges::find(kinks_, site(at), &Kink::site);
    if (known != kinks_.end() && known->is_certain) continue;
    open_kinks_.push_back({site(at)});
    for (int lane = 1; lane < kLanes; ++lane)
      inputs[at][lane] = moved[lane] > 0 ? 1 : model_.problem.relu_slope;
  }
}

void NoisyRuns::round(Channels values, const ref::Format& format) {
  round_scaled(values, format, scales_);
}

void NoisyRuns::round_scaled(Channels values, const ref::Format& format, const Lanes& scales) {
  // An f32 value has been through several roundings, which two fewer bits stand for.
  const double splitter = std::ldexp(1.0, 53 - std::min(format.significand_bits, 22)) + 1;
  const double quantum = 0x1.8p52 * 2 * format.underflow;
  // Diverged runs spread over orders of magnitude, so a kernel may overflow where none of them
  // does.
  const double large = format.highest / 256;
  const Lanes inverse = 1 / scales;
  for (Lanes& value : values) {
    const double exact = value[0];
    // Veltkamp's splitting keeps the leading bits. The sum drops those under the subnormal range.
    const Lanes scaled = value * scales, spread = scaled * splitter;
    value = (((spread - (spread - scaled)) + quantum) - quantum) * inverse;
    if (!(ref::total(value * value) <= large * large)) {
      divergence_.may_overflow = true;
      for (int lane = 1; lane < kLanes; ++lane) {
        if (std::abs(value[lane]) > format.highest) value[lane] = NAN;
      }
    }
    value[0] = exact;
  }
}

// A value near a tie goes either way. The first term is for the rounding of value * scale + shift.
void NoisyRuns::quantize(Channels values) {
  const double least = 256 * kRoundoff / model_.problem.quantization->scale;
  for (double& size : sigmas_of(values)) size = least + 3 * size;
  perturb(values, Use::jump);
  Arithmetic::quantize(values);  // NOLINT(bugprone-parent-virtual-call): the runs cover ties
}

}  // namespace benchrnn
