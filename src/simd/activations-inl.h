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

// x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2
HWY_INLINE FloatLanes tanh_gelu(FloatLanes x) {
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return swish(x, polynomial(hn::Mul(x, x), float{kSlope}, float{kSlope * 0.044715}));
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
