// The circular and hyperbolic functions of float lanes, and their inverses, for every argument.
#if defined(UNCANNY_SIMD_TRIGONOMETRY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_TRIGONOMETRY_INL_H
#undef UNCANNY_SIMD_TRIGONOMETRY_INL_H
#else
#define UNCANNY_SIMD_TRIGONOMETRY_INL_H
#endif

#include "simd/series-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

// Highway's sine and cosine hold up to here.
inline constexpr float kFarAngle = 39000;

// The angle within a quarter turn of zero that has the same sine as x plus so many quarter turns.
template <int quarter_turns>
HWY_INLINE DoubleLanes folded_angle(DoubleLanes x) {
  // 2/π in pieces whose products with a float are exact.
  static constexpr double kPieces[] = {0xa2f9836p-28,  0xe4e4415p-56,  0x29fc275p-84, 0x7d1f534p-112,
                                       0xddc0db6p-140, 0x295993cp-168, 0x439041fp-196};
  const auto modulo_four = [](DoubleLanes y)
                               HWY_ATTR { return hn::NegMulAdd(hn::Floor(hn::Mul(y, all(0.25))), all(4.0), y); };
  auto quadrant = all(double{quarter_turns});
  auto fraction = all(0.0);
  HWY_UNROLL(1)
  for (const double piece : kPieces) {
    fraction = hn::Add(fraction, modulo_four(hn::Mul(hn::Abs(x), all(piece))));
    const auto whole = hn::Round(fraction);
    quadrant = hn::Add(quadrant, whole);
    fraction = hn::Sub(fraction, whole);
  }
  quadrant = modulo_four(quadrant);
  const auto is_odd = hn::Or(hn::Eq(quadrant, all(1.0)), hn::Eq(quadrant, all(3.0)));
  const auto turned = hn::IfThenElse(is_odd, hn::Sub(all(1.0), hn::Abs(fraction)), fraction);
  const auto unit = all(std::numbers::pi / 2);
  return hn::Mul(turned, hn::IfThenElse(hn::Ge(quadrant, all(2.0)), hn::Neg(unit), unit));
}

// Replaces the lanes whose angle, which has no sign, is far.
template <int quarter_turns>
HWY_NOINLINE FloatLanes with_far_sines(FloatLanes near, FloatLanes angle) {
  const auto far = hn::Sin(Floats(), in_doubles<folded_angle<quarter_turns>>(angle));
  return hn::IfThenElse(hn::Gt(angle, all(kFarAngle)), far, near);
}

template <int quarter_turns>
HWY_INLINE FloatLanes turned_sine(FloatLanes angle) {
  const Floats d;
  const auto near = quarter_turns == 0 ? hn::Sin(d, angle) : hn::Cos(d, angle);
  if (HWY_LIKELY(hn::AllFalse(d, hn::Gt(angle, all(kFarAngle))))) return near;
  return with_far_sines<quarter_turns>(near, angle);
}

HWY_INLINE FloatLanes sine(FloatLanes x) { return hn::Xor(turned_sine<0>(hn::Abs(x)), hn::And(x, all(-0.0F))); }
HWY_INLINE FloatLanes cosine(FloatLanes x) { return turned_sine<1>(hn::Abs(x)); }
HWY_INLINE FloatLanes tangent(FloatLanes x) { return hn::Div(sine(x), cosine(x)); }

HWY_INLINE FloatLanes arcsine(FloatLanes x) { return hn::Asin(Floats(), x); }
HWY_INLINE FloatLanes arccosine(FloatLanes x) { return hn::Acos(Floats(), x); }
HWY_INLINE FloatLanes arctangent(FloatLanes x) { return hn::Atan(Floats(), x); }

// Is finite for a little longer than the exponential.
HWY_INLINE FloatLanes half_exponential(FloatLanes x) {
  const auto is_large = hn::Gt(x, all(88.0F));
  return hn::Mul(exponential(hn::MaskedSubOr(x, is_large, x, all(1.0F))),
                 hn::IfThenElse(is_large, all(std::numbers::e_v<float> / 2), all(0.5F)));
}

HWY_INLINE FloatLanes hyperbolic_sine(FloatLanes x) {
  const auto size = hn::Abs(x);
  const auto square = hn::Mul(x, x);
  const auto small =
      hn::MulAdd(hn::Mul(polynomial(square, 0.16666718F, 0.008330223F, 0.00020376634F), square), size, size);
  const auto rising = half_exponential(size);
  const auto large = hn::Sub(rising, hn::Div(all(0.25F), rising));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, all(1.0F)), small, large), x);
}

HWY_INLINE FloatLanes hyperbolic_cosine(FloatLanes x) {
  const auto rising = half_exponential(hn::Abs(x));
  return hn::Add(rising, hn::Div(all(0.25F), rising));
}

HWY_INLINE FloatLanes hyperbolic_tangent(FloatLanes x) {
  const auto size = hn::Abs(x);
  const auto square = hn::Mul(x, x);
  const auto series = polynomial(square, -0.33333284F, 0.13331486F, -0.053743172F, 0.020649709F, -0.005716203F);
  const auto small = hn::MulAdd(hn::Mul(series, square), size, size);
  const auto large = hn::Sub(all(1.0F), hn::Div(all(2.0F), hn::Add(exponential(hn::Add(size, size)), all(1.0F))));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, all(0.625F)), small, large), x);
}

HWY_INLINE FloatLanes hyperbolic_arcsine(FloatLanes x) {
  return hn::IfThenElse(hn::IsFinite(x), hn::Asinh(Floats(), x), x);
}

HWY_INLINE FloatLanes hyperbolic_arccosine(FloatLanes x) {
  const auto result = hn::IfThenElse(hn::IsFinite(x), hn::Acosh(Floats(), x), x);
  return hn::IfThenElse(hn::Lt(x, all(1.0F)), hn::NaN(Floats()), result);
}

HWY_INLINE FloatLanes hyperbolic_arctangent(FloatLanes x) {
  const Floats d;
  const auto size = hn::Abs(x);
  const auto outside = hn::IfThenElse(hn::Eq(size, all(1.0F)), hn::CopySignToAbs(hn::Inf(d), x), hn::NaN(d));
  return hn::IfThenElse(hn::Lt(size, all(1.0F)), hn::Atanh(d, x), outside);
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
