// Logarithms, powers, remainders and rounding of lanes. Special arguments give what C's functions do.
#if defined(UNCANNY_SIMD_POWERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_POWERS_INL_H
#undef UNCANNY_SIMD_POWERS_INL_H
#else
#define UNCANNY_SIMD_POWERS_INL_H
#endif

#include "simd/series-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

// `combine` takes the binary logarithm in two parts, of which the first is whole.
template <class Combine>
HWY_INLINE FloatLanes logarithm_from_binary(FloatLanes x, const Combine& combine) {
  const Floats d;
  const auto is_subnormal = hn::Lt(x, all(std::numeric_limits<float>::min()));
  const auto [exponent, mantissa] = binade_of(hn::MaskedMulOr(x, is_subnormal, x, all(0x1p24F)));
  const auto f = hn::Sub(mantissa, all(1.0F));
  const auto series = polynomial(f, 1.442695F, -0.7213475F, 0.48090369F, -0.3606826F, 0.28830937F, -0.23979235F,
                                 0.20878252F, -0.1932085F, 0.1639024F, -0.080586426F);
  const auto result = combine(hn::MaskedSubOr(exponent, is_subnormal, exponent, all(24.0F)), hn::Mul(f, series));
  const auto special =
      hn::IfThenElse(hn::Eq(x, all(0.0F)), hn::Neg(hn::Inf(d)), hn::IfNegativeThenElse(x, hn::NaN(d), x));
  return hn::IfThenElse(hn::And(hn::Gt(x, all(0.0F)), hn::Lt(x, hn::Inf(d))), result, special);
}

HWY_INLINE FloatLanes binary_logarithm(FloatLanes x) {
  return logarithm_from_binary(x, [](FloatLanes whole, FloatLanes rest) HWY_ATTR { return hn::Add(whole, rest); });
}

HWY_INLINE FloatLanes decimal_logarithm(FloatLanes x) {
  constexpr double kFactor = std::numbers::ln2 / std::numbers::ln10;
  constexpr float kTop = 0x1.344p-2F;  // its product with the whole part is exact
  return logarithm_from_binary(x, [](FloatLanes whole, FloatLanes rest) HWY_ATTR {
    return hn::MulAdd(whole, all(kTop),
                      hn::MulAdd(rest, all(float{kFactor}), hn::Mul(whole, all(float{kFactor - kTop}))));
  });
}

// The exponential of the whole part, times the Taylor series of the fraction's up to the given degree.
HWY_INLINE FloatLanes taylor_exponential(FloatLanes x, uint32_t degree) {
  // Later terms are lost in rounding.
  static constexpr float kTerms[] = {1.0F,         1.0F,          1.0F / 2,       1.0F / 6,
                                     1.0F / 24,    1.0F / 120,    1.0F / 720,     1.0F / 5040,
                                     1.0F / 40320, 1.0F / 362880, 1.0F / 3628800, 1.0F / 39916800};
  x = smaller(all(90.0F), larger(all(-110.0F), x));
  const auto whole = hn::Floor(x);
  const auto fraction = hn::Sub(x, whole);
  size_t term = HWY_MIN(degree, std::size(kTerms) - 1);
  auto series = all(kTerms[term]);
  HWY_UNROLL(1)
  while (term-- != 0) series = hn::MulAdd(series, fraction, all(kTerms[term]));
  return hn::Mul(exponential(whole), series);
}

// For a positive, finite base. The relative error is 1e-10, so a result that fits a float exactly comes out so.
HWY_INLINE DoubleLanes positive_power(DoubleLanes base, DoubleLanes exponent) {
  const hn::RebindToUnsigned<Doubles> du;
  const auto unbounded = hn::Mul(rough_logarithm(base), hn::Mul(exponent, all(std::numbers::log2e)));
  const auto binary = smaller(all(200.0), larger(all(-200.0), unbounded));
  // Adding this rounds to an integer, and leaves it in the low bits with the exponent's bias.
  const auto shifter = all(0x1.8p52 + 1023);
  const auto shifted = hn::Add(binary, shifter);
  const auto series = polynomial(hn::Sub(binary, hn::Sub(shifted, shifter)), 1.0, 0.6931471807045378,
                                 0.2402265106656752, 0.055504103659757935, 0.009618038131330477, 0.0013333935067104665,
                                 0.00015466756512659026, 1.5196154002684836e-05);
  return hn::Mul(series, hn::BitCast(Doubles(), hn::ShiftLeft<52>(hn::BitCast(du, shifted))));
}

// Puts right the lanes whose base is not positive or whose operands are not finite.
inline HWY_NOINLINE FloatLanes with_special_powers(FloatLanes result, FloatLanes base, FloatLanes exponent) {
  const Floats d;
  const auto size = hn::Abs(base);
  const auto is_extreme = hn::Or(hn::Or(hn::Eq(size, all(0.0F)), hn::IsInf(size)), hn::IsInf(exponent));
  const auto shrinks = hn::Xor(hn::Gt(size, all(1.0F)), hn::Gt(exponent, all(0.0F)));
  result = hn::IfThenElse(is_extreme, hn::IfThenZeroElse(shrinks, hn::Inf(d)), result);
  result = hn::IfThenElse(hn::Eq(size, all(1.0F)), size, result);

  const auto is_whole = hn::Eq(hn::Trunc(exponent), exponent);
  const auto halved = hn::Mul(exponent, all(0.5F));
  const auto is_odd = hn::And(is_whole, hn::Ne(hn::Trunc(halved), halved));
  result = hn::IfThenElse(is_odd, hn::CopySignToAbs(result, base), result);

  const auto is_complex = hn::AndNot(is_whole, hn::And(hn::Lt(base, all(0.0F)), hn::IsFinite(base)));
  result = hn::IfThenElse(hn::Or(is_complex, hn::IsEitherNaN(base, exponent)), hn::NaN(d), result);
  return hn::IfThenElse(hn::Or(hn::Eq(base, all(1.0F)), hn::Eq(exponent, all(0.0F))), all(1.0F), result);
}

HWY_INLINE FloatLanes power(FloatLanes base, FloatLanes exponent) {
  const auto result = in_doubles<positive_power>(hn::Abs(base), exponent);
  const auto is_plain = hn::And(hn::Gt(base, all(0.0F)), hn::IsFinite(hn::Mul(base, exponent)));
  return hn::AllTrue(Floats(), is_plain) ? result : with_special_powers(result, base, exponent);
}

// Wraps. A negative exponent gives the reciprocal's whole part, and 0 for a base of 0.
template <class V>
HWY_INLINE V integer_power(V base, V exponent) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const auto one = hn::Set(d, 1);
  const auto is_negative = hn::IsNegative(exponent);
  auto result = hn::IfThenZeroElse(hn::And(is_negative, hn::Ne(hn::Abs(base), one)), one);
  auto bits = hn::BitCast(du, hn::IfThenElse(is_negative, hn::And(exponent, one), exponent));
  for (; !hn::AllTrue(du, hn::Eq(bits, hn::Zero(du))); bits = hn::ShiftRight<1>(bits)) {
    result = hn::MaskedMulOr(result, hn::TestBit(hn::BitCast(d, bits), one), result, base);
    base = hn::Mul(base, base);
  }
  return result;
}

// Of floats that have no sign. A step is exact while its quotient is below 2^28.
HWY_INLINE DoubleLanes unsigned_remainder(DoubleLanes dividend, DoubleLanes divisor) {
  const auto step = [](DoubleLanes x, DoubleLanes y) HWY_ATTR { return hn::NegMulAdd(hn::Trunc(hn::Div(x, y)), y, x); };
  if (HWY_UNLIKELY(!hn::AllFalse(Doubles(), hn::Gt(dividend, hn::Mul(divisor, all(0x1p28)))))) {
    auto scale = all(0x1p252);
    HWY_UNROLL(1)
    for (int i = 0; i < 9; ++i, scale = hn::Mul(scale, all(0x1p-28)))
      dividend = step(dividend, hn::Mul(divisor, scale));
  }
  return step(dividend, divisor);
}

// Exact, with the sign of the dividend.
HWY_INLINE FloatLanes truncated_remainder(FloatLanes dividend, FloatLanes divisor) {
  const auto x = hn::Abs(dividend);
  const auto y = hn::Abs(divisor);
  return hn::IfThenElse(hn::Lt(x, y), dividend, hn::CopySign(in_doubles<unsigned_remainder>(x, y), dividend));
}

// Before SSE4, Highway's rounding loses the sign of a zero.
HWY_INLINE FloatLanes signed_as(FloatLanes whole, FloatLanes x) {
  return HWY_TARGET == HWY_SSE2 ? hn::CopySign(whole, x) : whole;
}

HWY_INLINE FloatLanes round_down(FloatLanes x) { return signed_as(hn::Floor(x), x); }
HWY_INLINE FloatLanes round_up(FloatLanes x) { return signed_as(hn::Ceil(x), x); }
HWY_INLINE FloatLanes round_to_even(FloatLanes x) { return signed_as(hn::Round(x), x); }
HWY_INLINE FloatLanes round_to_zero(FloatLanes x) { return signed_as(hn::Trunc(x), x); }
HWY_INLINE FloatLanes fractional_part(FloatLanes x) { return hn::Sub(x, round_to_zero(x)); }

// 0 for NaN.
HWY_INLINE FloatLanes sign(FloatLanes x) {
  return hn::IfThenElseZero(hn::Gt(hn::Abs(x), all(0.0F)), hn::CopySignToAbs(all(1.0F), x));
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
