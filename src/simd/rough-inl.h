// Activations of float lanes for results that are rounded to 16 bits. The relative errors are under 6e-5, which is an
// eighth of a unit in the last place of a half.
#if defined(UNCANNY_SIMD_ROUGH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_ROUGH_INL_H
#undef UNCANNY_SIMD_ROUGH_INL_H
#else
#define UNCANNY_SIMD_ROUGH_INL_H
#endif

#include "simd/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE::rough {

HWY_INLINE FloatLanes power_of_two(FloatLanes x) {
  return power_of_two_by(x, 0.69304484F, 0.24128021F, 0.052242458F, 0.013426695F);
}

// y sigmoid(x)
HWY_INLINE FloatLanes gated(FloatLanes y, FloatLanes x) {
  const auto exponent = smaller(all(128.0F), larger(all(-30.0F), hn::Mul(x, all(-std::numbers::log2e_v<float>))));
  return hn::Div(y, hn::Add(power_of_two(exponent), all(1.0F)));
}

// Not rough: near 0 it is 1/2 + x/4, which for a short float is often all but a tie.
HWY_INLINE FloatLanes sigmoid(FloatLanes x) { return plain_gated(all(1.0F), x); }
HWY_INLINE FloatLanes silu(FloatLanes x) { return gated(x, x); }
HWY_INLINE FloatLanes tanh_gelu(FloatLanes x) { return gated(x, hn::Mul(x, tanh_gelu_beta(x))); }

HWY_INLINE FloatLanes gelu(FloatLanes x) {
  return gelu_from_tail(x, [](FloatLanes size) HWY_ATTR {
    return power_of_two(paired_polynomial(size, -1.0F, -1.1504804F, -0.46086356F, -0.051418595F, 0.0072603463F,
                                          -0.00061973836F, 2.343319e-05F));
  });
}

// Beyond 4.6 it rounds to 1.
HWY_INLINE FloatLanes hyperbolic_tangent(FloatLanes x) {
  x = smaller(all(4.6F), larger(all(-4.6F), x));
  const auto square = hn::Mul(x, x);
  return hn::Div(hn::Mul(x, polynomial(square, 1.0F, 0.10388735F, 0.0007163411F)),
                 polynomial(square, 1.0F, 0.43707395F, 0.013270029F));
}

}  // namespace uncanny::simd::HWY_NAMESPACE::rough
HWY_AFTER_NAMESPACE();

#endif
