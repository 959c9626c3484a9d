// Functions of float or double lanes that are built on the commoner ones, for every argument.
#if defined(UNCANNY_SIMD_ELEMENTARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_ELEMENTARY_INL_H
#undef UNCANNY_SIMD_ELEMENTARY_INL_H
#else
#define UNCANNY_SIMD_ELEMENTARY_INL_H
#endif

#include "simd/doubles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

template <class V>
HWY_INLINE V binary_exponential(V x) {
  using T = hn::TFromV<V>;
  constexpr T kTop = std::numeric_limits<T>::max_exponent;
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp2(hn::DFromV<V>(), smaller(all(kTop), x)));
}

// The quotient makes up for the rounding of the sum.
template <class V>
HWY_INLINE V logarithm_of_one_plus(V x) {
  const V one = all(hn::TFromV<V>{1});
  const V sum = hn::Add(x, one);
  const auto is_itself = hn::Or(hn::Eq(sum, one), hn::Eq(x, hn::Inf(hn::DFromV<V>())));
  return hn::IfThenElse(is_itself, x, hn::Mul(logarithm(sum), hn::Div(x, hn::Sub(sum, one))));
}

// Highway's takes an x of -0 for 0.
template <class V>
HWY_INLINE V arctangent(V y, V x) {
  const V angle = hn::Atan2(hn::DFromV<V>(), y, hn::Abs(x));
  return hn::IfNegativeThenElse(x, hn::Sub(hn::CopySign(all(std::numbers::pi_v<hn::TFromV<V>>), y), angle), angle);
}

template <class V>
HWY_INLINE V hypotenuse(V a, V b) {
  return hn::Hypot(hn::DFromV<V>(), a, b);
}

// The polynomials are from Mike Giles, "Approximating the erfinv function".
HWY_INLINE FloatLanes inverse_error_function(FloatLanes x) {
  const auto w = hn::Neg(logarithm(hn::Mul(hn::Sub(all(1.0F), x), hn::Add(all(1.0F), x))));
  const auto is_central = hn::Lt(w, all(5.0F));
  const auto central = polynomial(hn::Sub(w, all(2.5F)), 1.50140941F, 0.246640727F, -0.00417768164F, -0.00125372503F,
                                  0.00021858087F, -4.39150654e-06F, -3.5233877e-06F, 3.43273939e-07F, 2.81022636e-08F);
  if (hn::AllTrue(Floats(), is_central)) return hn::Mul(central, x);
  const auto tail =
      polynomial(hn::Sub(hn::Sqrt(w), all(3.0F)), 2.83297682F, 1.00167406F, 0.00943887047F, -0.0076224613F,
                 0.00573950773F, -0.00367342844F, 0.00134934322F, 0.000100950558F, -0.000200214257F);
  return hn::Mul(hn::IfThenElse(is_central, central, hn::IfThenElse(hn::IsInf(w), w, tail)), x);
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
