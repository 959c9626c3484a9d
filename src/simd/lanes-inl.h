// Loads elements into lanes to compute in, and stores them back.
#if defined(UNCANNY_SIMD_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_LANES_INL_H
#undef UNCANNY_SIMD_LANES_INL_H
#else
#define UNCANNY_SIMD_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstring>
#include <limits>
#include <type_traits>

#include "simd/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using F16 = hwy::float16_t;
using BF16 = hwy::bfloat16_t;
using Floats = hn::ScalableTag<float>;

template <typename T>
inline constexpr bool is_short_float = std::is_same_v<T, F16> || std::is_same_v<T, BF16>;
template <typename T>
inline constexpr bool is_real = is_short_float<T> || std::is_floating_point_v<T>;

// Short floats travel as their bits, since few operations take them.
template <typename T>
using Stored = std::conditional_t<is_short_float<T>, uint16_t, T>;

template <typename T>
inline constexpr isa::Type type_of = std::is_same_v<T, F16>    ? isa::Type::f16
                                     : std::is_same_v<T, BF16> ? isa::Type::bf16
                                                               : isa::type_of<T>;

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const Byte* elements, size_t index) {
  return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(elements) + index);
}

template <class D>
HWY_INLINE void store(hn::Vec<D> value, D d, Byte* elements, size_t index) {
  hn::StoreU(value, d, reinterpret_cast<hn::TFromD<D>*>(elements) + index);
}

// From stored elements of type T to the lanes of D. Exact, except from 32-bit integers to float.
template <typename T, class D, class V>
HWY_INLINE hn::Vec<D> widen(D d, V stored) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return stored;
  } else if constexpr (std::is_same_v<T, F16> && HWY_TARGET == HWY_SSE2) {
    // Without F16C, Highway takes the top exponent for a finite one, so Inf and NaN come out as 65536 and more.
    const auto value = hn::PromoteTo(d, hn::BitCast(hn::Rebind<T, D>(), stored));
    return hn::Or(value, hn::IfThenElseZero(hn::Ge(hn::Abs(value), hn::Set(d, 65536)), hn::Inf(d)));
  } else if constexpr (is_short_float<T>) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<T, D>(), stored));
  } else if constexpr (std::is_same_v<D, Floats> && sizeof(T) == 4) {
    return hn::ConvertTo(d, stored);
  } else if constexpr (std::is_same_v<D, Floats>) {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), stored));
  } else {
    return hn::PromoteTo(d, stored);
  }
}

template <typename T, class D>
HWY_INLINE hn::Vec<D> load_as(D d, const Byte* elements, size_t index) {
  return widen<T>(d, load(hn::Rebind<Stored<T>, D>(), elements, index));
}

template <typename T, class D>
HWY_INLINE hn::Vec<D> scalar_as(D d, uint64_t bits) {
  return widen<T>(d, hn::Set(hn::Rebind<Stored<T>, D>(), isa::from_scalar_bits<Stored<T>>(bits)));
}

// From whole numbers in float lanes to integers. Saturates, and takes NaN to 0.
template <typename T, class D>
HWY_INLINE auto saturate(D /*d*/, hn::Vec<D> whole) {
  const hn::Rebind<T, D> out;
  const auto number = hn::IfThenZeroElse(hn::IsNaN(whole), whole);
  if constexpr (sizeof(T) == 8) {
    return hn::PromoteTo(out, number);
  } else if constexpr (sizeof(T) == 4) {
    return hn::ConvertTo(out, number);
  } else {
    return hn::DemoteTo(out, hn::ConvertTo(hn::RebindToSigned<D>(), number));
  }
}

// From lanes to stored elements of type T, to nearest with ties to even.
template <typename T, class D>
HWY_INLINE auto narrow(D d, hn::Vec<D> value) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    return value;
  } else if constexpr (is_real<T>) {
    return hn::BitCast(hn::Rebind<Stored<T>, D>(), hn::DemoteTo(hn::Rebind<T, D>(), value));
  } else {
    return saturate<T>(d, hn::Round(value));
  }
}

// Rounds to T's precision and stays in lanes.
template <typename T, class D>
HWY_INLINE hn::Vec<D> rounded_to(D d, hn::Vec<D> value) {
  return widen<T>(d, narrow<T>(d, value));
}

// Narrow vectors are joined first, because a load cannot take its data straight from two stores.
template <class D>
HWY_INLINE void store_pair(hn::Vec<D> low, hn::Vec<D> high, D d, Byte* elements, size_t index) {
  if constexpr (D().MaxBytes() < HWY_MAX_BYTES) {
    store(hn::Combine(hn::Twice<D>(), high, low), hn::Twice<D>(), elements, index);
  } else {
    store(low, d, elements, index);
    store(high, d, elements, index + hn::MaxLanes(d));
  }
}

// Stores `compute(i)` at each vector's index i. The tail is blended into a whole vector, because a later load cannot
// take its data straight from a masked store.
template <class D, class Compute>
HWY_INLINE void store_vectors(D d, Byte* dst, size_t count, const Compute& compute) {
  constexpr size_t n = hn::MaxLanes(D());
  size_t i = 0;
  HWY_UNROLL(1)
  for (; i + 4 * n <= count; i += 4 * n) {
    const auto first = compute(i);
    const auto second = compute(i + n);
    const auto third = compute(i + 2 * n);
    const auto fourth = compute(i + 3 * n);
    store_pair(first, second, d, dst, i);
    store_pair(third, fourth, d, dst, i + 2 * n);
  }
  HWY_UNROLL(1)
  for (; i < count; i += n) {
    store(hn::IfThenElse(hn::FirstN(d, count - i), compute(i), load(d, dst, i)), d, dst, i);
  }
}

template <class D>
HWY_INLINE hn::Mask<D> mask_from(D d, uint64_t bits) {
  return hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&bits));
}

// The lanes from `index` on, a multiple of the vector's length.
template <class D>
HWY_INLINE hn::Mask<D> mask_at(D d, LaneMask mask, size_t index) {
  return mask_from(d, (index < 64 ? mask.low : mask.high) >> (index % 64));
}

template <class D>
HWY_INLINE hn::Mask<D> mask_at(D d, const Byte* bits, size_t index) {
  uint64_t word = 0;
  std::memcpy(&word, bits + index / 8, sizeof word);
  return mask_from(d, word >> (index % 8));
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
