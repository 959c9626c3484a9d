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

HWY_INLINE FloatLanes sigmoid(FloatLanes x) { return gated(all(1.0F), x); }
HWY_INLINE FloatLanes silu(FloatLanes x) { return gated(x, x); }
HWY_INLINE FloatLanes swish(FloatLanes x, FloatLanes beta) { return gated(x, hn::Mul(x, beta)); }

// x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2 is the swish with this beta.
HWY_INLINE FloatLanes tanh_gelu_beta(FloatLanes x) {
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return polynomial(hn::Mul(x, x), float{kSlope}, float{kSlope * 0.044715});
}

HWY_INLINE FloatLanes tanh_gelu(FloatLanes x) { return swish(x, tanh_gelu_beta(x)); }

// x Φ(x), from the normal distribution's tail beyond |x|. Past 6 that is under 1e-9, and counts as 0.
template <class Tail>
HWY_INLINE FloatLanes gelu_from_tail(FloatLanes x, const Tail& tail_beyond) {
  const auto size = hn::Abs(x);
  const auto tail = hn::IfThenElseZero(hn::Lt(size, all(6.0F)), tail_beyond(hn::Min(size, all(6.0F))));
  return hn::Mul(x, hn::MaskedSubOr(tail, hn::Gt(x, all(0.0F)), all(1.0F), tail));
}

HWY_INLINE FloatLanes gelu(FloatLanes x) {
  return gelu_from_tail(x, [](FloatLanes size) HWY_ATTR {
    return exponential_in_range(polynomial(size, -std::numbers::ln2_v<float>, -0.7978864F, -0.31828782F, -0.0364246F,
                                           0.0049489415F, -0.00012919097F, -0.000121470424F, 2.8986902e-05F,
                                           -2.9834507e-06F, 1.2150333e-07F));
  });
}

HWY_INLINE FloatLanes exponential_less_one(FloatLanes x) {
  const auto series = polynomial(x, 0.50000006F, 0.16666664F, 0.04166536F, 0.008333579F, 0.0013996176F, 0.00019849824F);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), all(0.5F)), hn::MulAdd(series, hn::Mul(x, x), x),
                        hn::Sub(exponential(x), all(1.0F)));
}

// log(1 + exp(x)), as max(x, 0) + log(1 + exp(-|x|)), so that nothing overflows.
HWY_INLINE FloatLanes softplus(FloatLanes x) {
  const auto decay = exponential(hn::Or(smaller(all(20.0F), x), all(-0.0F)));
  const auto series = polynomial(decay, 1.0F, -0.49999648F, 0.33321324F, -0.24857163F, 0.19153652F, -0.13753796F,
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
