#include "ref/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "ref/random.hpp"
#include "ref/simd/elementwise.hpp"

namespace benchrnn::ref {
namespace {

constexpr double kRoundoff = format_of(Type::f32).roundoff();
constexpr double kHighest = format_of(Type::f32).highest;
// Absolute, since many kernels take tanh as 1 - 2 / (1 + exp(2x)).
constexpr double kActivationError = 4 * kRoundoff;

constexpr size_t kNoiseChunk = 256;
constexpr size_t kNoiseOffsets = 2048;

// Uniform in [-1, 1). Each use reads it from another offset.
const std::vector<double>& noise_table() {
  static const auto table = [] {
    std::vector<double> values(kNoiseOffsets + kNoiseChunk * kLanes);
    for (size_t at = 0; at < values.size(); ++at) values[at] = 2 * uniform(key_of(at)) - 1;
    return values;
  }();
  return table;
}

}  // namespace

double summation_error(double terms) { return kRoundoff * (1 + 0.3 * std::sqrt(terms)); }

Rounding::Rounding(const Model& model, const Block& block) : model_(model) {
  for (int lane = 0; lane < kLanes; ++lane) {
    noisy_[lane] = block[lane].draw == 0 ? 0 : 1;
    has_draws_ = has_draws_ || block[lane].draw != 0;
    if (block[lane].row >= 0) lanes_ = lane + 1;
    stream_ = key_of(stream_, block[lane].row, block[lane].draw);
  }
}

void Rounding::multiply_add(const Matrix& matrix, Flow flow, ConstChannels input, Channels output) {
  matrix.multiply_add(flow, input, output, lanes_);
  if (!has_draws_) return;
  const auto terms = static_cast<double>(input.size());
  Lanes norm = sum_of_squares(input);
  if (const auto& quantization = model_.problem.quantization) {
    // The shift is multiplied in, and taken out again in f32.
    const double offset = quantization->shift / quantization->scale;
    norm += terms * offset * offset;
  }
  for (int lane = 0; lane < kLanes; ++lane) norm[lane] = std::sqrt(norm[lane]);
  // A kernel may also keep a partial result, such as the input product, in the storage type.
  const double error =
      std::numbers::sqrt3 * summation_error(terms) + model_.storage().roundoff() / 2;
  add_noise(output, norm * (error * matrix.rms()) + model_.storage().underflow, error, kHighest);
}

void Rounding::logistic(Channels values, double linear_scale) {
  activate(values, linear_scale, apply_logistic);
}

void Rounding::tanh(Channels values, double linear_scale) {
  activate(values, linear_scale, apply_tanh);
}

void Rounding::activate(Channels values, double linear_scale, void (*function)(Channels)) {
  if (model_.problem.linear) {
    for (Lanes& value : values) value *= linear_scale;
  } else {
    function(values);
  }
  add_noise(values, Lanes{} + kActivationError, model_.storage().roundoff(), kHighest);
}

void Rounding::round(Channels values, const Format& format) {
  // The operations that made the value were rounded in f32.
  add_noise(values, Lanes{} + format.underflow, format.roundoff() + 2 * kRoundoff, format.highest);
}

void Rounding::add_noise(Channels values, const Lanes& absolute, double relative, double highest) {
  if (!has_draws_) return;
  Lanes limits;
  for (int lane = 0; lane < kLanes; ++lane) limits[lane] = noisy_[lane] != 0 ? highest : HUGE_VAL;
  const double* table = noise_table().data();
  for (size_t first = 0; first < values.size(); first += kNoiseChunk) {
    perturb(values.subspan(first, std::min(kNoiseChunk, values.size() - first)),
            table + scramble(++stream_) % kNoiseOffsets, noisy_ * absolute, noisy_ * relative,
            limits);
  }
}

}  // namespace benchrnn::ref
