// Functions of float lanes, with IEEE results for NaN, infinities and subnormal numbers.
#if defined(UNCANNY_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_MATH_INL_H
#undef UNCANNY_SIMD_MATH_INL_H
#else
#define UNCANNY_SIMD_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

// These two give b if either is NaN, as x86's instructions do.
template <class V>
HWY_INLINE V larger(V a, V b) {
  return HWY_ARCH_X86 ? hn::Max(a, b) : hn::IfThenElse(hn::Gt(a, b), a, b);
}

template <class V>
HWY_INLINE V smaller(V a, V b) {
  return HWY_ARCH_X86 ? hn::Min(a, b) : hn::IfThenElse(hn::Lt(a, b), a, b);
}

// In these, NaN wins.
template <class V>
HWY_INLINE V maximum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::IsNaN(a), a, larger(a, b));
  } else {
    return hn::Max(a, b);
  }
}

template <class V>
HWY_INLINE V minimum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::IsNaN(a), a, smaller(a, b));
  } else {
    return hn::Min(a, b);
  }
}

template <class V>
HWY_INLINE V relu(V x) {
  return hn::IfThenZeroElse(hn::Le(x, hn::Zero(hn::DFromV<V>())), x);
}

// For NaN, and from -104 to 89.
HWY_INLINE hn::Vec<Floats> exponential_in_range(hn::Vec<Floats> x) {
  const Floats d;
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, and the first part of ln 2 makes an exact product.
  const auto shifter = hn::Set(d, 0x1.8p23F);
  const auto shifted = hn::MulAdd(x, hn::Set(d, 0x1.715476p0F), shifter);
  const auto n = hn::Sub(shifted, shifter);
  const auto r = hn::NegMulAdd(n, hn::Set(d, 0x1.7f7d1cp-20F), hn::NegMulAdd(n, hn::Set(d, 0x1.62e4p-1F), x));

  // In pairs of terms, since the length of the chain of operations bounds the speed more than their number does.
  const auto square = hn::Mul(r, r);
  const auto low = hn::MulAdd(hn::Set(d, 0x1.555492p-3F), r, hn::Set(d, 0x1.fffffcp-2F));
  const auto middle = hn::MulAdd(hn::Set(d, 0x1.1239d4p-7F), r, hn::Set(d, 0x1.5558f2p-5F));
  const auto high = hn::MulAdd(hn::Set(d, 0x1.6a244cp-10F), square, middle);
  const auto series = hn::Add(hn::MulAdd(hn::MulAdd(high, square, low), square, r), hn::Set(d, 1.0F));
#if HWY_TARGET <= HWY_AVX3
  return hn::MulByFloorPow2(series, n);
#else
  // In two steps, so that each factor is a normal number.
  const hn::RebindToSigned<Floats> di;
  const auto exponent = hn::Sub(hn::BitCast(di, shifted), hn::BitCast(di, shifter));
  const auto first = hn::ShiftRight<1>(exponent);
  const auto power = [&](hn::Vec<decltype(di)> e)
                         HWY_ATTR { return hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(e, hn::Set(di, 127)))); };
  return hn::Mul(hn::Mul(series, power(first)), power(hn::Sub(exponent, first)));
#endif
}

// Within one unit in the last place, in half the operations of Highway's, which does not take NaN either.
HWY_INLINE hn::Vec<Floats> exponential(hn::Vec<Floats> x) {
  return exponential_in_range(smaller(hn::Set(Floats(), 89.0F), larger(hn::Set(Floats(), -104.0F), x)));
}

HWY_INLINE hn::Vec<Floats> logarithm(hn::Vec<Floats> x) {
  const Floats d;
  const auto zero = hn::Zero(d);
  const auto special =
      hn::IfThenElse(hn::Eq(x, zero), hn::Neg(hn::Inf(d)), hn::IfThenElse(hn::Lt(x, zero), hn::NaN(d), x));
  return hn::IfThenElse(hn::And(hn::Gt(x, zero), hn::Lt(x, hn::Inf(d))), hn::Log(d, x), special);
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
