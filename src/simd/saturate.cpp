#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/saturate.cpp"
#include "simd/saturate.h"

#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

// Works on the bits: the largest finite magnitude is one below that of Inf, and NaN's are above it.
template <typename Bits>
void saturate_bits(Byte* elements, size_t count, Bits infinity) {
  const hn::ScalableTag<Bits> d;
  const auto magnitude_bits = hn::Set(d, std::numeric_limits<Bits>::max());
  const auto limit = hn::Set(d, infinity);
  const auto saturated = [&](hn::Vec<decltype(d)> x) HWY_ATTR {
    const auto magnitude = hn::And(x, magnitude_bits);
    return hn::IfThenZeroElse(hn::Gt(magnitude, limit), hn::Add(x, hn::VecFromMask(d, hn::Eq(magnitude, limit))));
  };
  size_t i = 0;
  for (; i + hn::MaxLanes(d) <= count; i += hn::MaxLanes(d)) store(saturated(load(d, elements, i)), d, elements, i);
  Bits* rest = reinterpret_cast<Bits*>(elements) + i;
  if (i < count) hn::StoreN(saturated(hn::LoadN(d, rest, count - i)), d, rest, count - i);
}

void saturate_any(isa::Type type, Byte* elements, size_t count) {
  if (type == isa::Type::f32) saturate_bits<int32_t>(elements, count, 0x7f800000);
  if (type == isa::Type::f16) saturate_bits<int16_t>(elements, count, 0x7c00);
  if (type == isa::Type::bf16) saturate_bits<int16_t>(elements, count, 0x7f80);
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(saturate_any);
void saturate_elements(isa::Type type, Byte* elements, size_t count) {
  HWY_DYNAMIC_DISPATCH(saturate_any)(type, elements, count);
}
}  // namespace uncanny::simd
#endif
