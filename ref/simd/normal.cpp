// Only correctly rounded operations appear here, and none is fused (see CMakeLists.txt), so every
// instruction set gives the same bits.
#include "ref/simd/normal.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ref/simd/normal.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace benchrnn::ref::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kWidest = 16;
using Floats = hn::CappedTag<float, kWidest>;
using Words = hn::RebindToUnsigned<Floats>;
using Integers = hn::RebindToSigned<Floats>;

// In [-1, 1]. The hash is Wellons's lowbias32.
hn::Vec<Floats> coordinate(hn::Vec<Words> counter, uint32_t key) {
  const Words words;
  auto bits = hn::Add(hn::Mul(counter, hn::Set(words, 0x9e3779b9)), hn::Set(words, key));
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<16>(bits)), hn::Set(words, 0x7feb352d));
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<15>(bits)), hn::Set(words, 0x846ca68b));
  bits = hn::Xor(bits, hn::ShiftRight<16>(bits));
  return hn::Mul(hn::ConvertTo(Floats(), hn::BitCast(Integers(), bits)),
                 hn::Set(Floats(), 0x1p-31F));
}

// With x = m 2^e and m near 1: ln x = e ln 2 + 2 atanh((m - 1) / (m + 1)).
hn::Vec<Floats> logarithm(hn::Vec<Floats> x) {
  const Floats floats;
  const Integers integers;
  const auto bits = hn::BitCast(integers, x);
  const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(integers, 0x3f3504f3)));
  const auto m = hn::BitCast(floats, hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const auto z = hn::Div(hn::Sub(m, hn::Set(floats, 1)), hn::Add(m, hn::Set(floats, 1)));
  auto series = hn::Set(floats, 2.0F / 9);
  for (const float term : {2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F}) {
    series = hn::Add(hn::Mul(series, hn::Mul(z, z)), hn::Set(floats, term));
  }
  return hn::Add(hn::Mul(hn::ConvertTo(floats, exponent), hn::Set(floats, 0.693147181F)),
                 hn::Mul(series, z));
}

hn::Vec<Floats> squared_radius(hn::Vec<Floats> x, hn::Vec<Floats> y) {
  return hn::Add(hn::Mul(x, x), hn::Mul(y, y));
}

void draw_polar(uint64_t key, float deviation, std::span<float> values) {
  constexpr size_t kPoints = 256;
  const Floats floats;
  const size_t width = hn::Lanes(floats);
  std::array<float, kPoints + 2 * kWidest> xs, ys;
  std::array<float, 2 * kPoints> drawn;
  auto counter = hn::Iota(Words(), 0);
  size_t held = 0;
  while (!values.empty()) {
    const size_t count = std::min(values.size(), drawn.size());
    const size_t points = hwy::RoundUpTo((count + 1) / 2, width);
    while (held < points) {
      const auto x = coordinate(counter, static_cast<uint32_t>(key));
      const auto y = coordinate(counter, static_cast<uint32_t>(key >> 32));
      const auto s = squared_radius(x, y);
      const auto in_disc = hn::And(hn::Lt(s, hn::Set(floats, 1)), hn::Gt(s, hn::Zero(floats)));
      hn::CompressStore(x, in_disc, floats, &xs[held]);
      held += hn::CompressStore(y, in_disc, floats, &ys[held]);
      counter = hn::Add(counter, hn::Set(Words(), width));
    }
    for (size_t at = 0; at < points; at += width) {
      const auto x = hn::LoadU(floats, &xs[at]);
      const auto y = hn::LoadU(floats, &ys[at]);
      const auto s = squared_radius(x, y);
      const auto stretch = hn::Mul(hn::Sqrt(hn::Div(hn::Mul(logarithm(s), hn::Set(floats, -2)), s)),
                                   hn::Set(floats, deviation));
      hn::StoreInterleaved2(hn::Mul(x, stretch), hn::Mul(y, stretch), floats, &drawn[2 * at]);
    }
    std::copy_n(drawn.begin(), count, values.begin());
    values = values.subspan(count);
    held -= points;
    std::copy_n(&xs[points], held, xs.begin());
    std::copy_n(&ys[points], held, ys.begin());
  }
}

}  // namespace benchrnn::ref::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace benchrnn::ref {

HWY_EXPORT(draw_polar);

void draw_normal(uint64_t key, float deviation, std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(draw_polar)(key, deviation, values);
}

}  // namespace benchrnn::ref
#endif
