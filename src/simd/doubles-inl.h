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

// All the library's, since it needs a logarithm with more bits than a lane has.
inline HWY_NOINLINE DoubleLanes power(DoubleLanes base, DoubleLanes exponent) {
  HWY_ALIGN double bases[hn::MaxLanes(Doubles())];
  HWY_ALIGN double exponents[hn::MaxLanes(Doubles())];
  hn::Store(base, Doubles(), bases);
  hn::Store(exponent, Doubles(), exponents);
  for (size_t i = 0; i < std::size(bases); ++i) bases[i] = std::pow(bases[i], exponents[i]);
  return hn::Load(Doubles(), bases);
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
