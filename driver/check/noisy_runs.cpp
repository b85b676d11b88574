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

enum Use : uint8_t { kSum, kJump, kActivation, kSide };

// A kernel's value may lie this many σ from the exact one.
constexpr double kReach = 8;
// The σ of a gate at which the runs have diverged.
constexpr double kLargeNoise = 1.0 / 8;

double sigma_of(const Lanes& runs) {
  const Lanes distance = runs - runs[0];
  return std::sqrt(ref::total(distance * distance) / (kLanes - 1));
}

std::array<Kinks, kLanes> in_first_lane(Kinks kinks) { return {kinks}; }

}  // namespace

NoisyRuns::NoisyRuns(const NoiseModel& noise, WeightSizeCache& sizes, const ref::Block& block,
                     Kinks kinks, int round)
    : Follower(noise.model, block, in_first_lane(kinks)),
      noise_(noise),
      sizes_(sizes),
      kinks_(kinks),
      // That is slow, and seldom matters. Generated weights have no equal terms.
      adds_in_order_(round > 0 && model_.has_plain_weights()),
      scales_(scales(round)),
      // A kernel may round its states and not its gates, so the two must not share their errors.
      gate_scales_(scales(-1 - round)) {
  for (int lane = 0; lane < kLanes; ++lane) keys_[lane] = ref::key_of(round, lane);
}

Lanes NoisyRuns::scales(int round) {
  Lanes scales;
  for (int lane = 0; lane < kLanes; ++lane)
    scales[lane] = 0.7 + 0.7 * ref::uniform(ref::key_of(round, lane));
  return scales;
}

Lanes NoisyRuns::noise_of(const Lanes& value, uint64_t use) const {
  Lanes noise{};
  for (int lane = 1; lane < kLanes; ++lane) {
    const uint64_t f32_bits = std::bit_cast<uint64_t>(value[lane]) >> 29;
    noise[lane] = 2 * ref::uniform(ref::scramble(keys_[lane] + (f32_bits << 8) + use)) - 1;
  }
  return noise;
}

void NoisyRuns::multiply_add(const ref::Matrix& matrix, ref::Flow flow, ref::ConstChannels input,
                             Channels output) {
  if (adds_in_order_) {
    before_.assign(output.begin(), output.end());
    multiply_add_in_order(matrix, flow, scales_, input, before_);
  }
  Follower::multiply_add(matrix, flow, input, output);

  const bool is_forward = flow == ref::Flow::forward;
  const WeightSizes& sizes = is_forward ? sizes_.of(matrix, input.size(), output.size())
                                        : sizes_.of(matrix, output.size(), input.size());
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
  for (size_t at = 0; at < output.size(); ++at) {
    const double exact = output[at][0];
    const double norm = std::sqrt(energy * (is_forward ? sizes.by_output : sizes.by_input)[at]);
    if (adds_in_order_) output[at] = before_[at];
    output[at] += noise_of(output[at], kSum) * (of_terms * norm + of_sum * std::abs(exact));
    output[at][0] = exact;
  }
  if (model_.is_low_precision()) round(output, model_.storage());
}

void NoisyRuns::activate(ref::Activation function, Channels values, double linear_scale) {
  if (model_.problem.linear) {
    Follower::activate(function, values, linear_scale);
    return round(values, model_.storage());
  }
  // With a σ near 1 the function is a jump, which a few runs could all miss. They go further out.
  for (Lanes& value : values) {
    const double sigma = sigma_of(value);
    if (sigma > 0x1p-7) value += noise_of(value, kJump) * (kReach * sigma * sigma / (sigma + 1));
  }
  before_.assign(values.begin(), values.end());
  Follower::activate(function, values, linear_scale);
  // Half of the error's variance keeps one sign, on each side of 0.
  const double error = noise_.activation_error * kRoundoff;
  std::array<Lanes, 2> offsets{};
  for (const size_t side : {0, 1}) {
    offsets[side] = noise_of(Lanes{}, kSide + side + 2 * static_cast<uint64_t>(function));
    for (int lane = 1; lane < kLanes; ++lane)
      offsets[side][lane] = std::copysign(0.4 * error, offsets[side][lane]);
  }
  for (size_t at = 0; at < values.size(); ++at) {
    // The last term keeps an overflow's NaN.
    values[at] += offsets[before_[at][0] > 0 ? 1 : 0] +
                  noise_of(values[at], kActivation) * (0.7 * error) + 0 * before_[at];
  }
  if (model_.is_low_precision()) round_scaled(values, model_.storage(), gate_scales_);
  // A memory gate over 1 would make its state grow without end, so errors point inwards there.
  ref::transform(values, [](double value) { return value > 1 ? 2 - value : value; });
  if (std::ranges::any_of(values,
                          [](const Lanes& value) { return sigma_of(value) > kLargeNoise; })) {
    divergence_.merge({true, is_shown() ? Divergence::kNever : site(0).position});
  }
}

void NoisyRuns::differentiate_relu(Channels inputs) {
  before_.assign(inputs.begin(), inputs.end());
  Follower::differentiate_relu(inputs);
  for (size_t at = 0; at < inputs.size(); ++at) {
    const Lanes& input = before_[at];
    const double reach = kReach * sigma_of(input);
    inputs[at] = inputs[at][0] + 0 * input;
    if (!(std::abs(input[0]) < reach) || shows_side(at, 0, input[0])) continue;
    const auto known = std::ranges::find(kinks_, site(at), &Kink::site);
    if (known != kinks_.end() && known->is_certain) continue;
    open_kinks_.push_back({site(at)});
    const Lanes moved = input + noise_of(input, kJump) * reach;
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
  const Lanes inverse = 1 / scales;
  for (Lanes& value : values) {
    const double exact = value[0];
    // Veltkamp's splitting keeps the leading bits. The sum drops those under the subnormal range.
    const Lanes scaled = value * scales, spread = scaled * splitter;
    value = (((spread - (spread - scaled)) + quantum) - quantum) * inverse;
    if (!(ref::total(value * value) <= format.highest * format.highest)) {
      for (int lane = 1; lane < kLanes; ++lane) {
        if (std::abs(value[lane]) <= format.highest) continue;
        value[lane] = NAN;
        divergence_.overflows = true;
      }
    }
    value[0] = exact;
  }
}

// A value near a tie goes either way. The first term is for the rounding of value * scale + shift.
void NoisyRuns::quantize(Channels values) {
  const double least = 256 * kRoundoff / model_.problem.quantization->scale;
  for (Lanes& value : values) value += noise_of(value, kJump) * (least + 3 * sigma_of(value));
  Follower::quantize(values);
}

}  // namespace benchrnn
