// Activations of float lanes.
#if defined(UNCANNY_SIMD_ACTIVATIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_ACTIVATIONS_INL_H
#undef UNCANNY_SIMD_ACTIVATIONS_INL_H
#else
#define UNCANNY_SIMD_ACTIVATIONS_INL_H
#endif

#include "simd/series-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

// y sigmoid(x). The exponential neither overflows for a low x, nor yields a slow subnormal number for a high one.
HWY_INLINE FloatLanes gated(FloatLanes y, FloatLanes x) {
  const auto decay = exponential(hn::Or(smaller(all(20.0F), x), all(-0.0F)));
  return hn::Div(hn::MaskedMulOr(y, hn::Lt(x, all(0.0F)), y, decay), hn::Add(decay, all(1.0F)));
}

// Quicker, but 0 from where the exponential overflows, as PyTorch's is.
HWY_INLINE FloatLanes plain_gated(FloatLanes y, FloatLanes x) {
  const auto negated = hn::Neg(smaller(all(20.0F), larger(all(-89.0F), x)));
  return hn::Div(y, hn::Add(exponential_in_range(negated), all(1.0F)));
}

HWY_INLINE FloatLanes sigmoid(FloatLanes x) { return gated(all(1.0F), x); }
HWY_INLINE FloatLanes silu(FloatLanes x) { return gated(x, x); }
HWY_INLINE FloatLanes swish(FloatLanes x, FloatLanes beta) { return gated(x, hn::Mul(x, beta)); }

// x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2 is the swish with this beta.
HWY_INLINE FloatLanes tanh_gelu_beta(FloatLanes x) {
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return polynomial(hn::Mul(x, x), float{kSlope}, float{kSlope * 0.044715});
}

HWY_INLINE FloatLanes tanh_gelu(FloatLanes x) { return swish(x, tanh_gelu_beta(x)); }

// For NaN, and from -126 to 128, where it is infinite. The coefficients are for a fraction, from the linear one on.
HWY_INLINE FloatLanes power_of_two_by(FloatLanes x, auto... coefficients) {
  const auto whole = hn::Floor(x);
  const auto series = polynomial(hn::Sub(x, whole), 1.0F, coefficients...);
#if HWY_TARGET <= HWY_AVX3
  return hn::MulByFloorPow2(series, x);
#else
  // The sum has the biased exponent in its low bits.
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Floats>(), hn::Add(whole, all(0x1p23F + 127)));
  return hn::Mul(series, hn::BitCast(Floats(), hn::ShiftLeft<23>(bits)));
#endif
}

// x Φ(x), from the normal distribution's tail beyond |x|. Past 6 that is under 1e-9, and counts as 0,
// whatever `tail_beyond` gives.
template <class Tail>
HWY_INLINE FloatLanes gelu_from_tail(FloatLanes x, const Tail& tail_beyond) {
  const auto size = hn::Abs(x);
  const auto tail = hn::IfThenElseZero(hn::Lt(size, all(6.0F)), tail_beyond(size));
  return hn::Mul(x, hn::MaskedSubOr(tail, hn::Gt(x, all(0.0F)), all(1.0F), tail));
}

HWY_INLINE FloatLanes gelu(FloatLanes x) {
  return gelu_from_tail(x, [](FloatLanes size) HWY_ATTR {
    const auto exponent =
        paired_polynomial(size, -1.0F, -1.1511067F, -0.45919228F, -0.05254959F, 0.007139813F, -0.00018638319F,
                          -0.00017524477F, 4.181926e-05F, -4.3042096e-06F, 1.7529227e-07F);
    return power_of_two_by(exponent, 0.6931513F, 0.24016444F, 0.055799916F, 0.009017028F, 0.0018671313F);
  });
}

// (exp(x) - 1) / 2, for NaN and from -20 to 89. Being halved, no part of it overflows before the whole does.
HWY_INLINE FloatLanes half_exponential_less_one(FloatLanes x) {
  // x = n ln 2 + r. Adding this rounds to an integer, and leaves the biased exponent of 2^(n - 1) in the low bits.
  const auto shifter = all(0x1.8p23F + 126);
  const auto shifted = hn::MulAdd(x, all(std::numbers::log2e_v<float>), shifter);
  const auto n = hn::Sub(shifted, shifter);
  const auto r = hn::NegMulAdd(n, all(0x1.7f7d1cp-20F), hn::NegMulAdd(n, all(0x1.62e4p-1F), x));
  const auto series = hn::MulAdd(
      paired_polynomial(r, 0.49999997F, 0.16666543F, 0.0416672F, 0.008366538F, 0.0013882526F), hn::Mul(r, r), r);
  const auto scale = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted)));
  return hn::MulAdd(series, scale, hn::Sub(scale, all(0.5F)));
}

HWY_INLINE FloatLanes exponential_less_one(FloatLanes x) {
  return hn::Mul(half_exponential_less_one(smaller(all(89.0F), larger(all(-20.0F), x))), all(2.0F));
}

// A third quicker than hyperbolic_tangent, for a unit more of error.
HWY_INLINE FloatLanes plain_tanh(FloatLanes x) {
  const auto size = smaller(all(10.0F), hn::Abs(x));
  const auto rise = half_exponential_less_one(hn::Add(size, size));
  return hn::CopySignToAbs(hn::Div(rise, hn::Add(rise, all(1.0F))), x);
}

// log(1 + exp(x)), as max(x, 0) + log(1 + exp(-|x|)), so that nothing overflows.
HWY_INLINE FloatLanes softplus(FloatLanes x) {
  const auto decay = exponential(hn::Or(smaller(all(20.0F), x), all(-0.0F)));
  const auto series = paired_polynomial(decay, 1.0F, -0.49999648F, 0.33321324F, -0.24857163F, 0.19153652F, -0.13753796F,
                                        0.07920444F, -0.030065728F, 0.0053648073F);
  return hn::MulAdd(series, decay, larger(all(0.0F), x));
}

HWY_INLINE FloatLanes hard_sigmoid(FloatLanes x) {
  return hn::Mul(smaller(all(6.0F), larger(all(0.0F), hn::Add(x, all(3.0F)))), all(1.0F / 6));
}

HWY_INLINE FloatLanes sigmoid_gelu(FloatLanes x) { return swish(x, all(1.702F)); }

// With I-BERT's parabola for the error function: erf(t) ≈ 1 - 0.2888 (min(t, 1.769) - 1.769)².
HWY_INLINE FloatLanes parabolic_gelu(FloatLanes x) {
  const auto gap = larger(all(0.0F), hn::NegMulAdd(hn::Abs(x), all(std::numbers::sqrt2_v<float> / 2), all(1.769F)));
  const auto tail = hn::Mul(hn::Mul(gap, gap), all(0.2888F / 2));
  return hn::Mul(x, hn::IfNegativeThenElse(x, tail, hn::Sub(all(1.0F), tail)));
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
