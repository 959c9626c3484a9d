// The error and gamma functions of float lanes.
#if defined(UNCANNY_SIMD_SPECIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_SPECIAL_INL_H
#undef UNCANNY_SIMD_SPECIAL_INL_H
#else
#define UNCANNY_SIMD_SPECIAL_INL_H
#endif

#include <bit>

#include "simd/series-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

HWY_INLINE FloatLanes error_function(FloatLanes x) {
  const auto size = smaller(all(4.0F), hn::Abs(x));
  const auto series = polynomial(hn::Mul(size, size), 0.12837917F, -0.3761263F, 0.11283618F, -0.026855126F,
                                 0.005190734F, -0.00080307614F, 7.920368e-05F);
  const auto log_complement = polynomial(hn::Sub(size, all(1.0F)), -1.8496056F, -2.638963F, -0.8431687F, -0.041279294F,
                                         0.0094845295F, -0.0015061275F, 9.6969874e-05F);
  const auto large = hn::Sub(all(1.0F), exponential(log_complement));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, all(1.0F)), hn::MulAdd(series, size, size), large), x);
}

HWY_INLINE FloatLanes complementary_error_function(FloatLanes x) {
  const auto size = smaller(all(10.1F), hn::Abs(x));
  // The exponential would magnify the rounding of the square. The square of a number's top 12 bits has none.
  const auto square = hn::Mul(size, size);
  const auto top = hn::And(size, all(std::bit_cast<float>(0xfffff000U)));
  const auto lost = hn::MulAdd(hn::Sub(size, top), hn::Add(size, top), hn::MulSub(top, top, square));

  const auto halved = hn::Mul(size, all(0.5F));
  const auto denominator = hn::Add(halved, all(1.0F));
  const auto series = polynomial(hn::Div(halved, denominator), 1.0F, -1.2567557F, 0.4863781F, 0.21316239F, -0.10894379F,
                                 -0.056616414F, -0.082699314F, 0.11081809F, -0.010489077F, -0.012789818F);
  const auto scaled = hn::Div(hn::NegMulAdd(series, lost, series), denominator);
  const auto tail = hn::Mul(scaled, exponential(hn::Neg(square)));
  return hn::IfNegativeThenElse(x, hn::Sub(all(2.0F), tail), tail);
}

// Stirling's series holds from here on. A smaller argument moves up by this much, through Γ(x + 1) = x Γ(x).
inline constexpr int kStirlingFrom = 8;

struct Ascent {
  DoubleLanes top;
  DoubleLanes product, derivative;  // of the factors on the way: Γ(top) / Γ(x)
};

HWY_INLINE Ascent ascend(DoubleLanes x) {
  Ascent ascent{hn::Add(x, all(1.0)), x, all(1.0)};
  for (int i = 1; i < kStirlingFrom; ++i) {
    ascent = {hn::Add(ascent.top, all(1.0)), hn::Mul(ascent.product, ascent.top),
              hn::MulAdd(ascent.derivative, ascent.top, ascent.product)};
  }
  const auto stays = hn::Ge(x, all(double{kStirlingFrom}));
  return {hn::IfThenElse(stays, x, ascent.top), hn::IfThenElse(stays, all(1.0), ascent.product),
          hn::IfThenZeroElse(stays, ascent.derivative)};
}

// sin(πx) / π, for x within a half of zero.
HWY_INLINE DoubleLanes scaled_sine(DoubleLanes x) {
  return hn::Mul(x, polynomial(hn::Mul(x, x), 1.0, -1.6449340668322283, 0.8117424240902923, -0.19075179420457414,
                               0.02614750040296888, -0.0023440289625859486, 0.00014242537213678038));
}

// A negative argument is reflected: Γ(x) Γ(1 - x) = π / sin(πx).
HWY_INLINE DoubleLanes log_gamma_off_poles(DoubleLanes x) {
  const auto reflects = hn::Lt(x, all(0.0));
  const auto [top, product, derivative] = ascend(hn::MaskedSubOr(x, reflects, all(1.0), x));
  const auto inverse = hn::Div(all(1.0), top);
  const auto series = polynomial(hn::Mul(inverse, inverse), 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188);
  const auto log_root_two_pi = all(0.918938533204672742);
  const auto stirling = hn::MulAdd(hn::Sub(top, all(0.5)), rough_logarithm(top),
                                   hn::MulAdd(series, inverse, hn::Sub(log_root_two_pi, top)));
  const auto divisor = hn::MaskedDivOr(product, reflects, product, scaled_sine(hn::Abs(hn::Sub(x, hn::Round(x)))));
  const auto result = hn::Sub(stirling, rough_logarithm(divisor));
  return hn::IfThenElse(reflects, hn::Neg(result), result);
}

HWY_INLINE DoubleLanes digamma_off_poles(DoubleLanes x) {
  const auto reflects = hn::Lt(x, all(0.0));
  const auto [top, product, derivative] = ascend(hn::MaskedSubOr(x, reflects, all(1.0), x));
  const auto inverse = hn::Div(all(1.0), top);
  const auto series =
      polynomial(hn::Mul(inverse, inverse), 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760);
  const auto stirling = hn::NegMulAdd(hn::MulAdd(series, inverse, all(0.5)), inverse, rough_logarithm(top));
  const auto result = hn::Sub(stirling, hn::Div(derivative, product));
  const auto fraction = hn::Sub(x, hn::Round(x));
  const auto cotangent = hn::Div(scaled_sine(hn::Sub(all(0.5), hn::Abs(fraction))), scaled_sine(fraction));
  return hn::IfThenElse(reflects, hn::NegMulAdd(cotangent, all(std::numbers::pi), result), result);
}

HWY_INLINE hn::Mask<Floats> is_gamma_pole(FloatLanes x) {
  return hn::And(hn::Le(x, all(0.0F)), hn::Eq(hn::Trunc(x), x));
}

// The logarithm of the gamma function's magnitude.
HWY_INLINE FloatLanes log_gamma(FloatLanes x) {
  // Beside the roots at 1 and 2 all else cancels, so take the Taylor series there. Its terms are -γ, ζ(2)/2, -ζ(3)/3
  // at 1, and the logarithm's are added at 2.
  const auto is_low = hn::Lt(x, all(1.5F));
  const auto t = hn::Sub(x, hn::IfThenElse(is_low, all(1.0F), all(2.0F)));
  const auto series = hn::IfThenElse(is_low, polynomial(t, -0.5772157F, 0.822467F, -0.4006856F),
                                     polynomial(t, 0.42278433F, 0.32246703F, -0.0673523F));
  const auto result = hn::IfThenElse(hn::Lt(hn::Abs(t), all(0x1p-9F)), hn::MulAdd(series, t, all(0.0F)),
                                     in_doubles<log_gamma_off_poles>(x));
  return hn::IfThenElse(hn::Or(is_gamma_pole(x), hn::IsInf(x)), hn::Inf(Floats()), result);
}

// At the poles, as PyTorch has it: an infinity beside zero, and otherwise NaN.
HWY_INLINE FloatLanes digamma(FloatLanes x) {
  const auto result = hn::IfThenElse(hn::IsInf(x), x, in_doubles<digamma_off_poles>(x));
  return hn::IfThenElse(hn::AndNot(hn::Eq(x, all(0.0F)), is_gamma_pole(x)), hn::NaN(Floats()), result);
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
