// Division of signed integer lanes. It wraps. A quotient by zero is 0, so that the remainder is the dividend.
#if defined(UNCANNY_SIMD_INTEGERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_INTEGERS_INL_H
#undef UNCANNY_SIMD_INTEGERS_INL_H
#else
#define UNCANNY_SIMD_INTEGERS_INL_H
#endif

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

// Out of line, because Highway's is long where the CPU has no such instruction.
template <class V>
HWY_NOINLINE V truncated_quotient(V a, V b) {
  const hn::DFromV<V> d;
  const auto is_trivial = hn::Or(hn::Eq(b, hn::Zero(d)), hn::Eq(b, hn::Set(d, -1)));
  return hn::IfThenElse(is_trivial, hn::And(hn::Neg(a), b), hn::Div(a, hn::IfThenElse(is_trivial, hn::Set(d, 1), b)));
}

template <class V>
  requires std::is_integral_v<hn::TFromV<V>>
HWY_INLINE V truncated_remainder(V a, V b) {
  return hn::Sub(a, hn::Mul(truncated_quotient(a, b), b));
}

template <class V>
HWY_INLINE V greatest_common_divisor(V a, V b) {
  const hn::DFromV<V> d;
  for (;;) {
    const auto is_done = hn::Eq(b, hn::Zero(d));
    if (hn::AllTrue(d, is_done)) return hn::Abs(a);
    const V rest = hn::IfThenZeroElse(is_done, truncated_remainder(a, b));
    a = hn::IfThenElse(is_done, a, b);
    b = rest;
  }
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
