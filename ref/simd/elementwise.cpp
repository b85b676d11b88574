#include "ref/simd/elementwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ref/simd/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace benchrnn::ref::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, kLanes>;
constexpr size_t kWidth = hn::MaxLanes(Doubles());

// value = height / (1 + exp(-height * value)) + 1 - height: logistic at height 1, and tanh at 2.
void apply_sigmoid(Channels values, double height) {
  const Doubles doubles;
  const auto limit = hn::Set(doubles, 200);
  auto* data = reinterpret_cast<double*>(values.data());
  for (size_t at = 0; at < values.size() * kLanes; at += kWidth) {
    const auto x = hn::Mul(hn::LoadU(doubles, data + at), hn::Set(doubles, -height));
    const auto power = hn::Exp(doubles, hn::Clamp(x, hn::Neg(limit), limit));
    const auto y = hn::Div(hn::Set(doubles, height), hn::Add(power, hn::Set(doubles, 1)));
    hn::StoreU(hn::Add(y, hn::Set(doubles, 1 - height)), doubles, data + at);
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
