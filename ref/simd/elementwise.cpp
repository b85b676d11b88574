#include "ref/simd/elementwise.hpp"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ref/simd/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace benchrnn::ref::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, kLanes>;
constexpr size_t kWidth = hn::MaxLanes(Doubles());
// Their sum is ln 2. The first is short, so that its product with a whole number is exact.
constexpr double kLn2High = 0x1.62e42feep-1, kLn2Low = 0x1.a39ef35793c76p-33;

// value = height / (1 + exp(-height * value)) + 1 - height: logistic at height 1, and tanh at 2.
// exp(x) is 2^k (even + odd) / (even - odd), by the [6/6] Padé approximant in r = x - k ln 2, whose
// error is under 1e-18. Its division is then the sigmoid's own.
void apply_sigmoid(Channels values, double height) {
  const Doubles doubles;
  const auto all = [&](double value) HWY_ATTR { return hn::Set(doubles, value); };
  // Adding this rounds to a whole k, and leaves the exponent field of 2^k in the last bits.
  const auto rounder = all(0x1.8p52 + 1023);
  auto* data = reinterpret_cast<double*>(values.data());
  for (size_t at = 0; at < values.size() * kLanes; at += kWidth) {
    const auto x =
        hn::Clamp(hn::Mul(hn::LoadU(doubles, data + at), all(-height)), all(-200), all(200));
    const auto rounded = hn::MulAdd(x, all(std::numbers::log2e), rounder);
    const auto k = hn::Sub(rounded, rounder);
    const auto scale = hn::BitCast(
        doubles, hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<Doubles>(), rounded)));
    const auto r = hn::NegMulAdd(k, all(kLn2Low), hn::NegMulAdd(k, all(kLn2High), x));
    const auto s = hn::Mul(r, r);
    const auto even = hn::MulAdd(hn::MulAdd(hn::Add(s, all(840)), s, all(75600)), s, all(665280));
    const auto odd = hn::Mul(r, hn::MulAdd(hn::MulAdd(s, all(42), all(10080)), s, all(332640)));
    const auto below = hn::Sub(even, odd);
    const auto y = hn::Div(below, hn::MulAdd(scale, hn::Add(even, odd), below));
    hn::StoreU(hn::MulAdd(y, all(height), all(1 - height)), doubles, data + at);
  }
}

void fold_line(std::span<const double> values, const double* multipliers, std::span<double> sums) {
  for (size_t first = 0; first < values.size(); first += sums.size()) {
    const size_t count = std::min(sums.size(), values.size() - first);
#pragma omp simd
    for (size_t at = 0; at < count; ++at) sums[at] += multipliers[first + at] * values[first + at];
  }
}

}  // namespace benchrnn::ref::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace benchrnn::ref {

HWY_EXPORT(apply_sigmoid);
HWY_EXPORT(fold_line);

void apply_logistic(Channels values) { HWY_DYNAMIC_DISPATCH(apply_sigmoid)(values, 1); }

void apply_tanh(Channels values) { HWY_DYNAMIC_DISPATCH(apply_sigmoid)(values, 2); }

void fold(std::span<const double> values, const double* multipliers, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(fold_line)(values, multipliers, sums);
}

}  // namespace benchrnn::ref
#endif
