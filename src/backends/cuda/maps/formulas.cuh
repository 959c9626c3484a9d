// Map's formulas for one lane: their vocabulary in CUDA's terms, and then the formulas themselves.
#pragma once

#include <concepts>
#include <numbers>
#include <type_traits>

#include "backends/formulas/traits.h"

#define UNCANNY_LANE_FUNCTION __device__ __forceinline__

namespace uncanny::cuda::lane {

// What Highway's operations do to each lane. A mask is a bool.
namespace hn {

template <typename T>
using TFromV = T;

// Integers are computed without their signs, so that they wrap.
template <typename T>
UNCANNY_LANE_FUNCTION auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

// clang-format off
template <typename T> UNCANNY_LANE_FUNCTION T Neg(T x) { return -wrapping(x); }
template <typename T> UNCANNY_LANE_FUNCTION T Add(T a, T b) { return wrapping(a) + wrapping(b); }
template <typename T> UNCANNY_LANE_FUNCTION T Mul(T a, T b) { return wrapping(a) * wrapping(b); }
template <std::integral T> UNCANNY_LANE_FUNCTION T MulAdd(T a, T b, T c) { return Add(Mul(a, b), c); }
template <std::floating_point T> UNCANNY_LANE_FUNCTION T MulAdd(T a, T b, T c) { return fma(a, b, c); }
template <typename T> UNCANNY_LANE_FUNCTION T Div(T a, T b) { return a / b; }
template <typename T> UNCANNY_LANE_FUNCTION T Sqrt(T x) { return sqrt(x); }
template <std::integral T> UNCANNY_LANE_FUNCTION T Abs(T x) { return x < 0 ? Neg(x) : x; }
template <std::floating_point T> UNCANNY_LANE_FUNCTION T Abs(T x) { return fabs(x); }

template <typename T> UNCANNY_LANE_FUNCTION bool Eq(T a, T b) { return a == b; }
template <typename T> UNCANNY_LANE_FUNCTION bool Lt(T a, T b) { return a < b; }
template <typename T> UNCANNY_LANE_FUNCTION bool Le(T a, T b) { return a <= b; }
template <typename T> UNCANNY_LANE_FUNCTION bool Gt(T a, T b) { return a > b; }
UNCANNY_LANE_FUNCTION bool Not(bool mask) { return !mask; }

template <typename T> UNCANNY_LANE_FUNCTION T IfThenElse(bool mask, T yes, T no) { return mask ? yes : no; }
template <typename T> UNCANNY_LANE_FUNCTION T IfThenElseZero(bool mask, T yes) { return mask ? yes : 0; }
template <typename T> UNCANNY_LANE_FUNCTION T MaskedMulOr(T no, bool mask, T a, T b) { return mask ? Mul(a, b) : no; }

}  // namespace hn

template <typename T> UNCANNY_LANE_FUNCTION T like(T /*model*/, double value) { return static_cast<T>(value); }

// In these, NaN wins.
template <typename T> UNCANNY_LANE_FUNCTION T maximum(T a, T b) { return a != a || a > b ? a : b; }
template <typename T> UNCANNY_LANE_FUNCTION T minimum(T a, T b) { return a != a || a < b ? a : b; }
template <typename T> UNCANNY_LANE_FUNCTION T relu(T x) { return x <= 0 ? 0 : x; }

template <typename T> UNCANNY_LANE_FUNCTION T exponential(T x) { return exp(x); }
template <typename T> UNCANNY_LANE_FUNCTION T exponential_less_one(T x) { return expm1(x); }
template <typename T> UNCANNY_LANE_FUNCTION T logarithm(T x) { return log(x); }
template <typename T> UNCANNY_LANE_FUNCTION T sine(T x) { return sin(x); }
template <typename T> UNCANNY_LANE_FUNCTION T cosine(T x) { return cos(x); }
template <typename T> UNCANNY_LANE_FUNCTION T power(T base, T exponent) { return pow(base, exponent); }
template <typename T> UNCANNY_LANE_FUNCTION T plain_tanh(T x) { return tanh(x); }

// y sigmoid(x)
template <typename T> UNCANNY_LANE_FUNCTION T plain_gated(T y, T x) { return y / (1 + exp(-x)); }
// clang-format on

// Wraps. A negative exponent gives the reciprocal's whole part, and 0 for a base of 0.
template <typename T>
UNCANNY_LANE_FUNCTION T integer_power(T base, T exponent) {
  T result = exponent < 0 && hn::Abs(base) != 1 ? 0 : 1;
  for (T bits = exponent < 0 ? exponent & 1 : exponent; bits != 0; bits >>= 1, base = hn::Mul(base, base)) {
    if ((bits & 1) != 0) result = hn::Mul(result, base);
  }
  return result;
}

UNCANNY_LANE_FUNCTION float softplus(float x) { return maximum(0.0F, x) + log1pf(expf(-fabsf(x))); }
UNCANNY_LANE_FUNCTION float hard_sigmoid(float x) { return minimum(6.0F, maximum(0.0F, x + 3)) * (1.0F / 6); }

// x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2 is x sigmoid(beta x), with this beta.
UNCANNY_LANE_FUNCTION float tanh_gelu_beta(float x) {
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return fmaf(x * x, float{kSlope * 0.044715}, float{kSlope});
}

// The special function unit's own, which gives 0 for a result that is subnormal.
UNCANNY_LANE_FUNCTION float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The coefficients are from the constant one on.
UNCANNY_LANE_FUNCTION float polynomial(float x, float first, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return fmaf(polynomial(x, rest...), x, first);
  }
}

// x Φ(x), from a polynomial for the logarithm of the tail beyond |x|. CUDA's erfc is too slow to keep memory busy.
UNCANNY_LANE_FUNCTION float gelu_from_tail(float x, auto... coefficients) {
  const float tail = fabsf(x) < 6 ? power_of_two(polynomial(fabsf(x), coefficients...)) : 0;
  return x * (x > 0 ? 1 - tail : tail);
}

UNCANNY_LANE_FUNCTION float gelu(float x) {
  return gelu_from_tail(x, -1.0F, -1.1511067F, -0.45919228F, -0.05254959F, 0.007139813F, -0.00018638319F,
                        -0.00017524477F, 4.181926e-05F, -4.3042096e-06F, 1.7529227e-07F);
}

// For results that are rounded to 16 bits.
namespace rough {

UNCANNY_LANE_FUNCTION float sigmoid(float x) {
  float result = 1 + power_of_two(x * -std::numbers::log2e_v<float>);
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(result));
  return result;
}

UNCANNY_LANE_FUNCTION float silu(float x) { return x * sigmoid(x); }
UNCANNY_LANE_FUNCTION float tanh_gelu(float x) { return x * sigmoid(x * tanh_gelu_beta(x)); }
// The special function unit's is too coarse for FLOAT16.
UNCANNY_LANE_FUNCTION float hyperbolic_tangent(float x) { return tanhf(x); }

UNCANNY_LANE_FUNCTION float gelu(float x) {
  return gelu_from_tail(x, -1.0F, -1.1504804F, -0.46086356F, -0.051418595F, 0.0072603463F, -0.00061973836F,
                        2.343319e-05F);
}

}  // namespace rough

#include "backends/formulas/define-inl.h"

// The formulas come after their definer.
#include "backends/formulas/activations-inl.h"
#include "backends/formulas/arithmetic-inl.h"
#include "backends/formulas/choices-inl.h"
#include "backends/formulas/functions-inl.h"

template <Formula formula>
inline constexpr FormulaTraits kTraits = traits_of(Exactly<formula>());

// Calls `use` with the formula's tag.
template <size_t next = 0, typename Use>
__device__ __forceinline__ void with_formula(Formula formula, const Use& use) {
  if constexpr (next < static_cast<size_t>(Formula::count)) {
    if (formula == static_cast<Formula>(next)) return use(Exactly<static_cast<Formula>(next)>());
    with_formula<next + 1>(formula, use);
  }
}

}  // namespace uncanny::cuda::lane
