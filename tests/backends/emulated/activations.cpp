// libm         The C library's tanh, and 1 / (1 + e⁻ˣ).
// eigen        A rational tanh that is clamped near 7.9, so that with FMA it stays short of 1, and
// a
//              rational logistic that gives way to eˣ below −9.
// mlas         The same two quotients, clamped at 9 and 18.
// onnxruntime  Its RNN kernels' portable form: that tanh clamped at 10, and (1 + tanh(x/2)) / 2.
// exp          Both from e^−|x|, which cannot overflow.
// exp2         Both from 2^(x·log₂e), as on a GPU: tanh is 1 − 2 / (e²ˣ + 1).
// fast         A tanh with 11 good bits, like the PTX instruction tanh.approx, and the logistic
//              function from that.
#include "activations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "vector.hpp"

namespace test_backend {
namespace {

using enum Variant::Activations;

// Published coefficients of x·P(x²) / Q(x²), the highest power first.
constexpr std::array tanh_numerator{
    -2.76076847742355e-16F, 2.00018790482477e-13F, -8.60467152213735e-11F, 5.12229709037114e-08F,
    1.48572235717979e-05F,  6.37261928875436e-04F, 4.89352455891786e-03F};
constexpr std::array tanh_denominator{1.19825839466702e-06F, 1.18534705686654e-04F,
                                      2.26843463243900e-03F, 4.89352518554385e-03F};
constexpr std::array logistic_numerator{4.37031012579801e-11F, 1.15627324459942e-07F,
                                        6.08574864600143e-05F, 8.51377133304701e-03F,
                                        2.48287947061529e-01F};
constexpr std::array logistic_denominator{6.10247389755681e-13F, 5.76102136993427e-09F,
                                          6.29106785017040e-06F, 1.70198817374094e-03F,
                                          1.16817656904453e-01F, 9.93151921023180e-01F};

float polynomial(bool fma, std::span<const float> coefficients, float value) {
  float sum = 0;
  for (const float coefficient : coefficients) sum = multiply_add(fma, sum, value, coefficient);
  return sum;
}

float rational(bool fma, std::span<const float> numerator, std::span<const float> denominator,
               float value, float limit) {
  const float clamped = std::clamp(value, -limit, limit);
  const float square = clamped * clamped;
  return clamped * polynomial(fma, numerator, square) / polynomial(fma, denominator, square);
}

float rational_tanh(bool fma, float value, float limit) {
  return rational(fma, tanh_numerator, tanh_denominator, value, limit);
}

float rational_logistic(bool fma, float value, float limit) {
  const float odd_part = rational(fma, logistic_numerator, logistic_denominator, value, limit);
  return std::clamp(odd_part + 0.5F, 0.F, 1.F);
}

float exp_by_exp2(float value) { return std::exp2(value * std::numbers::log2e_v<float>); }

}  // namespace

float tanh_of(const Variant& variant, float value) {
  switch (variant.activations) {
    case eigen:
      if (std::fabs(value) < 4e-4F) return value;
      return rational_tanh(variant.fma, value, 7.90531111F);
    case mlas: return rational_tanh(variant.fma, value, 9);
    case onnxruntime: return rational_tanh(variant.fma, value, 10);
    case exp: {
      const float power = std::exp(-2 * std::fabs(value));
      return std::copysign((1 - power) / (1 + power), value);
    }
    case exp2: return 1 - (2 / (exp_by_exp2(2 * value) + 1));
    case fast: return round_to(Precision::tf32, std::tanh(value));
    default: return std::tanh(value);
  }
}

float logistic_of(const Variant& variant, float value) {
  switch (variant.activations) {
    case eigen:
      return value < -9
                 ? std::exp(value)
                 : rational_logistic(variant.fma, value, variant.fma ? 15.7243834F : 15.6437712F);
    case mlas: return rational_logistic(variant.fma, value, 18);
    case onnxruntime:
    case fast: return 0.5F * (1 + tanh_of(variant, 0.5F * value));
    case exp: {
      const float power = std::exp(-std::fabs(value));
      const float lower = power / (1 + power);
      return value > 0 ? 1 - lower : lower;
    }
    case exp2: return 1 / (1 + exp_by_exp2(-value));
    default: return 1 / (1 + std::exp(-value));
  }
}

float function_of(const Variant& variant, const benchrnn_function& function, float value) {
  const auto [kind, alpha, beta] = function;
  switch (kind) {
    case BENCHRNN_FUNCTION_RELU: return std::max(value, 0.F);
    case BENCHRNN_FUNCTION_TANH: return tanh_of(variant, value);
    case BENCHRNN_FUNCTION_SIGMOID: return logistic_of(variant, value);
    case BENCHRNN_FUNCTION_AFFINE: return alpha * value + beta;
    case BENCHRNN_FUNCTION_LEAKY_RELU: return value >= 0 ? value : alpha * value;
    case BENCHRNN_FUNCTION_THRESHOLDED_RELU: return value > alpha ? value : 0;
    case BENCHRNN_FUNCTION_SCALED_TANH: return alpha * tanh_of(variant, beta * value);
    case BENCHRNN_FUNCTION_HARD_SIGMOID: return std::clamp(alpha * value + beta, 0.F, 1.F);
    case BENCHRNN_FUNCTION_ELU: return value >= 0 ? value : alpha * (std::exp(value) - 1);
    case BENCHRNN_FUNCTION_SOFTSIGN: return value / (1 + std::abs(value));
    default: return value > 20 ? value : std::log(1 + std::exp(value));
  }
}

}  // namespace test_backend
