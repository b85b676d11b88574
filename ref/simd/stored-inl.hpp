// Reading the stored types. Highway includes this once for each instruction set.
#if defined(BENCHRNN_STORED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef BENCHRNN_STORED_INL
#undef BENCHRNN_STORED_INL
#else
#define BENCHRNN_STORED_INL
#endif

#include <hwy/highway.h>

#include "ref/number.hpp"

HWY_BEFORE_NAMESPACE();
namespace benchrnn::ref::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Calls `function` with a value of the type.
HWY_INLINE void with_stored_type(Type type, const auto& function) {
  switch (type) {
    case Type::f32: function(float{}); break;
    case Type::bf16: function(hwy::bfloat16_t{}); break;
    case Type::f16: function(hwy::float16_t{}); break;
    case Type::u8: function(uint8_t{}); break;
    case Type::s8: function(int8_t{}); break;
  }
}

template <class Stored>
HWY_INLINE auto load_doubles(const Stored* source) {
  const hn::ScalableTag<double> doubles;
  const auto loaded = hn::LoadU(hn::Rebind<Stored, decltype(doubles)>(), source);
  if constexpr (sizeof(Stored) == sizeof(float)) {
    return hn::PromoteTo(doubles, loaded);
  } else {
    using Wider = std::conditional_t<hwy::IsInteger<Stored>(), int32_t, float>;
    return hn::PromoteTo(doubles, hn::PromoteTo(hn::Rebind<Wider, decltype(doubles)>(), loaded));
  }
}

}  // namespace benchrnn::ref::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
