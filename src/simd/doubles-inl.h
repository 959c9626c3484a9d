// Functions of double lanes: Highway's where they hold, and the C library's for the other lanes.
#if defined(UNCANNY_SIMD_DOUBLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_DOUBLES_INL_H
#undef UNCANNY_SIMD_DOUBLES_INL_H
#else
#define UNCANNY_SIMD_DOUBLES_INL_H
#endif

#include <cmath>

#include "simd/series-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

inline HWY_NOINLINE DoubleLanes lane_by_lane(double (*function)(double), DoubleLanes x) {
  HWY_ALIGN double lanes[hn::MaxLanes(Doubles())];
  hn::Store(x, Doubles(), lanes);
  for (double& lane : lanes) lane = function(lane);
  return hn::Load(Doubles(), lanes);
}

inline HWY_NOINLINE DoubleLanes lane_by_lane(double (*function)(double, double), DoubleLanes a, DoubleLanes b) {
  HWY_ALIGN double firsts[hn::MaxLanes(Doubles())];
  HWY_ALIGN double seconds[hn::MaxLanes(Doubles())];
  hn::Store(a, Doubles(), firsts);
  hn::Store(b, Doubles(), seconds);
  for (size_t i = 0; i < std::size(firsts); ++i) firsts[i] = function(firsts[i], seconds[i]);
  return hn::Load(Doubles(), firsts);
}

// `quick` holds for an x between the two bounds.
HWY_INLINE DoubleLanes mended(DoubleLanes quick, double low, double high, double (*function)(double), DoubleLanes x) {
  const auto holds = hn::And(hn::Gt(x, all(low)), hn::Lt(x, all(high)));
  return hn::AllTrue(Doubles(), holds) ? quick : hn::IfThenElse(holds, quick, lane_by_lane(function, x));
}

HWY_INLINE DoubleLanes exponential(DoubleLanes x) { return mended(hn::Exp(Doubles(), x), -700, 700, std::exp, x); }
HWY_INLINE DoubleLanes logarithm(DoubleLanes x) { return mended(hn::Log(Doubles(), x), 1e-300, 1e300, std::log, x); }
HWY_INLINE DoubleLanes sine(DoubleLanes x) { return mended(hn::Sin(Doubles(), x), -39000, 39000, std::sin, x); }
HWY_INLINE DoubleLanes cosine(DoubleLanes x) { return mended(hn::Cos(Doubles(), x), -39000, 39000, std::cos, x); }

HWY_INLINE DoubleLanes plain_tanh(DoubleLanes x) { return mended(hn::Tanh(Doubles(), x), -1e300, 1e300, std::tanh, x); }

HWY_INLINE DoubleLanes plain_gated(DoubleLanes y, DoubleLanes x) {
  return hn::Div(y, hn::Add(exponential(hn::Neg(x)), all(1.0)));
}

HWY_INLINE DoubleLanes exponential_less_one(DoubleLanes x) {
  return mended(hn::Expm1(Doubles(), x), -700, 700, std::expm1, x);
}
HWY_INLINE DoubleLanes binary_logarithm(DoubleLanes x) {
  // In two parts, so that a power of two gives a whole number.
  const auto [exponent, mantissa] = binade_of(x);
  return mended(hn::Add(exponent, hn::Log2(Doubles(), mantissa)), 1e-300, 1e300, std::log2, x);
}
HWY_INLINE DoubleLanes arcsine(DoubleLanes x) { return hn::Asin(Doubles(), x); }
HWY_INLINE DoubleLanes arccosine(DoubleLanes x) { return hn::Acos(Doubles(), x); }
HWY_INLINE DoubleLanes arctangent(DoubleLanes x) { return hn::Atan(Doubles(), x); }
HWY_INLINE DoubleLanes hyperbolic_sine(DoubleLanes x) {
  return mended(hn::Sinh(Doubles(), x), -700, 700, std::sinh, x);
}
HWY_INLINE DoubleLanes hyperbolic_cosine(DoubleLanes x) {
  const auto rising = hn::Exp(Doubles(), x);
  return mended(hn::MulAdd(rising, all(0.5), hn::Div(all(0.5), rising)), -700, 700, std::cosh, x);
}
HWY_INLINE DoubleLanes hyperbolic_arcsine(DoubleLanes x) {
  return mended(hn::Asinh(Doubles(), x), -1e300, 1e300, std::asinh, x);
}
HWY_INLINE DoubleLanes hyperbolic_arccosine(DoubleLanes x) {
  return mended(hn::Acosh(Doubles(), x), 1, 1e300, std::acosh, x);
}
HWY_INLINE DoubleLanes hyperbolic_arctangent(DoubleLanes x) {
  return mended(hn::Atanh(Doubles(), x), -1, 1, std::atanh, x);
}

// Before SSE4, Highway's rounding loses the sign of a zero.
HWY_INLINE DoubleLanes round_down(DoubleLanes x) { return hn::CopySign(hn::Floor(x), x); }
HWY_INLINE DoubleLanes round_up(DoubleLanes x) { return hn::CopySign(hn::Ceil(x), x); }
HWY_INLINE DoubleLanes round_to_even(DoubleLanes x) { return hn::CopySign(hn::Round(x), x); }
HWY_INLINE DoubleLanes round_to_zero(DoubleLanes x) { return hn::CopySign(hn::Trunc(x), x); }

HWY_INLINE DoubleLanes softplus(DoubleLanes x) {
  return hn::Add(larger(all(0.0), x), hn::Log1p(Doubles(), exponential(hn::Neg(hn::Abs(x)))));
}

// The rest are all the library's. Highway lacks them, or they need more bits than a lane has.
HWY_INLINE DoubleLanes decimal_logarithm(DoubleLanes x) { return lane_by_lane(std::log10, x); }
HWY_INLINE DoubleLanes tangent(DoubleLanes x) { return lane_by_lane(std::tan, x); }
HWY_INLINE DoubleLanes error_function(DoubleLanes x) { return lane_by_lane(std::erf, x); }
HWY_INLINE DoubleLanes complementary_error_function(DoubleLanes x) { return lane_by_lane(std::erfc, x); }
HWY_INLINE DoubleLanes power(DoubleLanes base, DoubleLanes exponent) { return lane_by_lane(std::pow, base, exponent); }
HWY_INLINE DoubleLanes truncated_remainder(DoubleLanes a, DoubleLanes b) { return lane_by_lane(std::fmod, a, b); }

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
