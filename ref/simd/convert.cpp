#include "ref/simd/convert.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ref/simd/convert.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ref/simd/stored-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace benchrnn::ref::HWY_NAMESPACE {

template <class Stored>
void decode_as(const std::byte* bytes, int64_t stride, std::span<double> values) {
  const auto* source = reinterpret_cast<const Stored*>(bytes);
  size_t at = 0;
  const hn::ScalableTag<double> doubles;
  for (; stride == 1 && at + hn::Lanes(doubles) <= values.size(); at += hn::Lanes(doubles))
    hn::StoreU(load_doubles(source + at), doubles, &values[at]);
  for (; at < values.size(); ++at) values[at] = hwy::ConvertScalarTo<float>(source[at * stride]);
}

template <class Stored>
void encode_as(std::span<const float> values, std::byte* bytes, int64_t stride) {
  auto* target = reinterpret_cast<Stored*>(bytes);
  const hn::ScalableTag<float> floats;
  const hn::Rebind<Stored, decltype(floats)> stored;
  size_t at = 0;
  for (; stride == 1 && at + hn::Lanes(floats) <= values.size(); at += hn::Lanes(floats)) {
    const auto loaded = hn::LoadU(floats, &values[at]);
    if constexpr (hwy::IsInteger<Stored>()) {
      hn::StoreU(hn::DemoteTo(stored, hn::NearestInt(loaded)), stored, target + at);
    } else if constexpr (sizeof(Stored) == sizeof(float)) {
      hn::StoreU(loaded, stored, target + at);
    } else {
      hn::StoreU(hn::DemoteTo(stored, loaded), stored, target + at);
    }
  }
  for (; at < values.size(); ++at) target[at * stride] = hwy::ConvertScalarTo<Stored>(values[at]);
}

void decode_line(Type type, const std::byte* source, int64_t stride, std::span<double> values) {
  with_stored_type(
      type, [&]<class Stored>(Stored) HWY_ATTR { decode_as<Stored>(source, stride, values); });
}

void encode_line(Type type, std::span<const float> values, std::byte* target, int64_t stride) {
  with_stored_type(
      type, [&]<class Stored>(Stored) HWY_ATTR { encode_as<Stored>(values, target, stride); });
}

void round_line(const Format& format, std::span<float> values) {
  const hn::ScalableTag<float> floats;
  const hn::RebindToUnsigned<decltype(floats)> words;
  const int dropped = 24 - format.significand_bits;
  const auto lowest = hn::Set(floats, static_cast<float>(format.lowest));
  const auto highest = hn::Set(floats, static_cast<float>(format.highest));
  const auto smallest = hn::Set(floats, static_cast<float>(format.smallest_normal));
  for (size_t at = 0; at < values.size(); at += hn::Lanes(floats)) {
    const auto value =
        hn::Clamp(hn::LoadN(floats, &values[at], values.size() - at), lowest, highest);
    auto rounded = value;
    if (format.is_integer()) {
      rounded = hn::Round(value);
    } else if (dropped > 0) {
      auto bits = hn::BitCast(words, value);
      const auto odd = hn::And(hn::ShiftRightSame(bits, dropped), hn::Set(words, 1));
      bits = hn::Add(hn::Add(bits, odd), hn::Set(words, (1U << (dropped - 1)) - 1));
      // Adding the smallest normal number leaves a subnormal one with the bits that it may keep.
      const auto bias = hn::Mul(smallest, hn::Set(floats, static_cast<float>(1U << dropped)));
      const auto subnormal = hn::CopySign(hn::Sub(hn::Add(hn::Abs(value), bias), bias), value);
      rounded = hn::IfThenElse(hn::Lt(hn::Abs(value), smallest), subnormal,
                               hn::BitCast(floats, hn::And(bits, hn::Set(words, ~0U << dropped))));
    }
    hn::StoreN(rounded, floats, &values[at], values.size() - at);
  }
}

}  // namespace benchrnn::ref::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace benchrnn::ref {

HWY_EXPORT(decode_line);
HWY_EXPORT(encode_line);
HWY_EXPORT(round_line);

void decode(Type type, const std::byte* source, int64_t stride, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(decode_line)(type, source, stride, values);
}

void encode(Type type, std::span<const float> values, std::byte* target, int64_t stride) {
  HWY_DYNAMIC_DISPATCH(encode_line)(type, values, target, stride);
}

void round_to(const Format& format, std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(round_line)(format, values);
}

}  // namespace benchrnn::ref
#endif
