// What formulas over float lanes are made of. Their polynomials are minimax fits unless they say otherwise.
#if defined(UNCANNY_SIMD_SERIES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_SERIES_INL_H
#undef UNCANNY_SIMD_SERIES_INL_H
#else
#define UNCANNY_SIMD_SERIES_INL_H
#endif

#include <numbers>

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;
using FloatLanes = hn::Vec<Floats>;
using DoubleLanes = hn::Vec<Doubles>;

HWY_INLINE FloatLanes all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE DoubleLanes all(double value) { return hn::Set(Doubles(), value); }

// The coefficients start with the constant term.
template <class V, typename... Higher>
HWY_INLINE V polynomial(V x, hn::TFromV<V> constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return all(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, all(constant));
  }
}

// The same, as a polynomial in the square: one more operation, in a chain of half the length.
template <class V, typename... Higher>
HWY_INLINE V paired_polynomial(V x, hn::TFromV<V> constant, hn::TFromV<V> linear, Higher... higher) {
  const V pair = hn::MulAdd(all(linear), x, all(constant));
  if constexpr (sizeof...(higher) == 0) {
    return pair;
  } else if constexpr (sizeof...(higher) == 1) {
    return hn::MulAdd(all(higher...), hn::Mul(x, x), pair);
  } else {
    return hn::MulAdd(paired_polynomial(x, higher...), hn::Mul(x, x), pair);
  }
}

// Computes each half of the lanes in double, and rounds once.
template <auto compute, class... V>
HWY_INLINE FloatLanes in_doubles(V... x) {
  const hn::Half<Floats> half;
  const auto low = hn::DemoteTo(half, compute(hn::PromoteLowerTo(Doubles(), x)...));
  const auto high = hn::DemoteTo(half, compute(hn::PromoteUpperTo(Doubles(), x)...));
  return hn::Combine(Floats(), high, low);
}

// A positive, normal number is `mantissa` times two to the `exponent`, with the mantissa within a factor √2 of 1.
template <class V>
struct Binade {
  V exponent, mantissa;
};

template <class V>
HWY_INLINE Binade<V> binade_of(V x) {
  using T = hn::TFromV<V>;
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  constexpr int kFractionBits = hwy::MantissaBits<T>();
  const auto lowest = hn::BitCast(du, all(T{0.7071067811865476}));
  const auto bits = hn::Add(hn::BitCast(du, x), hn::Sub(hn::BitCast(du, all(T{1})), lowest));
  // The exponent's field becomes the low bits of a number whose unit is 1, as few CPUs convert 64-bit integers.
  constexpr T kUnitOfOne = hwy::MantissaEnd<T>();
  const V biased = hn::Or(hn::BitCast(d, hn::ShiftRight<kFractionBits>(bits)), all(kUnitOfOne));
  return {hn::Sub(biased, all(kUnitOfOne + (std::numeric_limits<T>::max_exponent - 1))),
          hn::BitCast(d, hn::Add(hn::And(bits, hn::Set(du, hwy::MantissaMask<T>())), lowest))};
}

// Of a positive, normal number, with a relative error of 3e-14. Enough for a result in float, and quicker than in full.
HWY_INLINE DoubleLanes rough_logarithm(DoubleLanes x) {
  const auto [exponent, mantissa] = binade_of(x);
  const auto s = hn::Div(hn::Sub(mantissa, all(1.0)), hn::Add(mantissa, all(1.0)));
  const auto series = polynomial(hn::Mul(s, s), 1.9999999999999463, 0.6666666667966957, 0.3999999486606366,
                                 0.285721687365517, 0.22174144096797613, 0.19609598898207223);
  return hn::MulAdd(s, series, hn::Mul(exponent, all(std::numbers::ln2)));
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
