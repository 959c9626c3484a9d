// The vocabulary of Map's formulas, for one lane and in CUDA's terms.
#pragma once

#include <concepts>
#include <numbers>
#include <type_traits>
#include <utility>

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
template <typename T> UNCANNY_LANE_FUNCTION T Sub(T a, T b) { return wrapping(a) - wrapping(b); }
template <typename T> UNCANNY_LANE_FUNCTION T Mul(T a, T b) { return wrapping(a) * wrapping(b); }
template <std::integral T> UNCANNY_LANE_FUNCTION T MulAdd(T a, T b, T c) { return Add(Mul(a, b), c); }
template <std::floating_point T> UNCANNY_LANE_FUNCTION T MulAdd(T a, T b, T c) { return fma(a, b, c); }
template <typename T> UNCANNY_LANE_FUNCTION T NegMulAdd(T a, T b, T c) { return MulAdd(Neg(a), b, c); }
template <typename T> UNCANNY_LANE_FUNCTION T MulSub(T a, T b, T c) { return MulAdd(a, b, Neg(c)); }
template <typename T> UNCANNY_LANE_FUNCTION T CopySign(T size, T sign) { return copysign(size, sign); }
template <typename T> UNCANNY_LANE_FUNCTION T Div(T a, T b) { return a / b; }
template <typename T> UNCANNY_LANE_FUNCTION T Sqrt(T x) { return sqrt(x); }
template <std::integral T> UNCANNY_LANE_FUNCTION T Abs(T x) { return x < 0 ? Neg(x) : x; }
template <std::floating_point T> UNCANNY_LANE_FUNCTION T Abs(T x) { return fabs(x); }

template <typename T> UNCANNY_LANE_FUNCTION bool Eq(T a, T b) { return a == b; }
template <typename T> UNCANNY_LANE_FUNCTION bool Lt(T a, T b) { return a < b; }
template <typename T> UNCANNY_LANE_FUNCTION bool Le(T a, T b) { return a <= b; }
template <typename T> UNCANNY_LANE_FUNCTION bool Gt(T a, T b) { return a > b; }
template <typename T> UNCANNY_LANE_FUNCTION bool Ge(T a, T b) { return a >= b; }
template <typename T> UNCANNY_LANE_FUNCTION bool IsNaN(T x) { return isnan(x); }
template <typename T> UNCANNY_LANE_FUNCTION bool IsInf(T x) { return isinf(x); }
template <typename T> UNCANNY_LANE_FUNCTION bool IsFinite(T x) { return isfinite(x); }
template <std::integral T> UNCANNY_LANE_FUNCTION bool IsNegative(T x) { return x < 0; }
template <std::floating_point T> UNCANNY_LANE_FUNCTION bool IsNegative(T x) { return signbit(x); }

UNCANNY_LANE_FUNCTION bool Not(bool mask) { return !mask; }
UNCANNY_LANE_FUNCTION bool AndNot(bool negated, bool mask) { return !negated && mask; }
template <typename T> UNCANNY_LANE_FUNCTION T And(T a, T b) { return a & b; }
template <typename T> UNCANNY_LANE_FUNCTION T Or(T a, T b) { return a | b; }
template <typename T> UNCANNY_LANE_FUNCTION T Xor(T a, T b) { return a ^ b; }
template <typename T> UNCANNY_LANE_FUNCTION T Shl(T x, T bits) { return wrapping(x) << bits; }
template <typename T> UNCANNY_LANE_FUNCTION T Shr(T x, T bits) { return x >> bits; }

template <typename T> UNCANNY_LANE_FUNCTION T IfThenElse(bool mask, T yes, T no) { return mask ? yes : no; }
template <typename T> UNCANNY_LANE_FUNCTION T IfThenElseZero(bool mask, T yes) { return mask ? yes : 0; }
template <typename T> UNCANNY_LANE_FUNCTION T IfThenZeroElse(bool mask, T no) { return mask ? 0 : no; }
template <typename T> UNCANNY_LANE_FUNCTION T MaskedMulOr(T no, bool mask, T a, T b) { return mask ? Mul(a, b) : no; }

}  // namespace hn

template <typename T> UNCANNY_LANE_FUNCTION T like(T /*model*/, double value) { return static_cast<T>(value); }

// These two give b if either is NaN.
template <typename T> UNCANNY_LANE_FUNCTION T larger(T a, T b) { return a > b ? a : b; }
template <typename T> UNCANNY_LANE_FUNCTION T smaller(T a, T b) { return a < b ? a : b; }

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
template <typename T> UNCANNY_LANE_FUNCTION T exponential_in_range(T x) { return exp(x); }
template <typename T> UNCANNY_LANE_FUNCTION T binary_exponential(T x) { return exp2(x); }
template <typename T> UNCANNY_LANE_FUNCTION T binary_logarithm(T x) { return log2(x); }
template <typename T> UNCANNY_LANE_FUNCTION T decimal_logarithm(T x) { return log10(x); }
template <typename T> UNCANNY_LANE_FUNCTION T logarithm_of_one_plus(T x) { return log1p(x); }
template <typename T> UNCANNY_LANE_FUNCTION T tangent(T x) { return tan(x); }
template <typename T> UNCANNY_LANE_FUNCTION T arcsine(T x) { return asin(x); }
template <typename T> UNCANNY_LANE_FUNCTION T arccosine(T x) { return acos(x); }
template <typename T> UNCANNY_LANE_FUNCTION T arctangent(T x) { return atan(x); }
template <typename T> UNCANNY_LANE_FUNCTION T arctangent(T y, T x) { return atan2(y, x); }
template <typename T> UNCANNY_LANE_FUNCTION T hypotenuse(T a, T b) { return hypot(a, b); }
template <typename T> UNCANNY_LANE_FUNCTION T hyperbolic_sine(T x) { return sinh(x); }
template <typename T> UNCANNY_LANE_FUNCTION T hyperbolic_cosine(T x) { return cosh(x); }
template <typename T> UNCANNY_LANE_FUNCTION T hyperbolic_arcsine(T x) { return asinh(x); }
template <typename T> UNCANNY_LANE_FUNCTION T hyperbolic_arccosine(T x) { return acosh(x); }
template <typename T> UNCANNY_LANE_FUNCTION T hyperbolic_arctangent(T x) { return atanh(x); }
template <typename T> UNCANNY_LANE_FUNCTION T error_function(T x) { return erf(x); }
template <typename T> UNCANNY_LANE_FUNCTION T complementary_error_function(T x) { return erfc(x); }
template <typename T> UNCANNY_LANE_FUNCTION T inverse_error_function(T x) { return erfinv(x); }

template <typename T> UNCANNY_LANE_FUNCTION T round_down(T x) { return floor(x); }
template <typename T> UNCANNY_LANE_FUNCTION T round_up(T x) { return ceil(x); }
template <typename T> UNCANNY_LANE_FUNCTION T round_to_even(T x) { return rint(x); }
template <typename T> UNCANNY_LANE_FUNCTION T round_to_zero(T x) { return trunc(x); }

template <typename T> UNCANNY_LANE_FUNCTION T softplus(T x) { return maximum(T{0}, x) + log1p(exp(-fabs(x))); }

// y sigmoid(x)
template <typename T> UNCANNY_LANE_FUNCTION T plain_gated(T y, T x) { return y / (1 + exp(-x)); }
// clang-format on

// Wraps. A quotient by zero is 0.
template <typename T>
UNCANNY_LANE_FUNCTION T truncated_quotient(T a, T b) {
  return b == 0 || b == -1 ? hn::Mul(a, b) : a / b;
}

template <typename T>
UNCANNY_LANE_FUNCTION T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return hn::Sub(a, hn::Mul(truncated_quotient(a, b), b));
  } else {
    return fmod(a, b);
  }
}

template <typename T>
UNCANNY_LANE_FUNCTION T greatest_common_divisor(T a, T b) {
  while (b != 0) a = std::exchange(b, truncated_remainder(a, b));
  return hn::Abs(a);
}

// Wraps. A negative exponent gives the reciprocal's whole part, and 0 for a base of 0.
template <typename T>
UNCANNY_LANE_FUNCTION T integer_power(T base, T exponent) {
  T result = exponent < 0 && hn::Abs(base) != 1 ? 0 : 1;
  for (T bits = exponent < 0 ? exponent & 1 : exponent; bits != 0; bits >>= 1, base = hn::Mul(base, base)) {
    if ((bits & 1) != 0) result = hn::Mul(result, base);
  }
  return result;
}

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

UNCANNY_LANE_FUNCTION float paired_polynomial(float x, auto... coefficients) { return polynomial(x, coefficients...); }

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

UNCANNY_LANE_FUNCTION float gated(float y, float x) { return y * sigmoid(x); }
UNCANNY_LANE_FUNCTION float silu(float x) { return x * sigmoid(x); }
UNCANNY_LANE_FUNCTION float tanh_gelu(float x) { return x * sigmoid(x * tanh_gelu_beta(x)); }
// The special function unit's is too coarse for FLOAT16.
UNCANNY_LANE_FUNCTION float hyperbolic_tangent(float x) { return tanhf(x); }

UNCANNY_LANE_FUNCTION float gelu(float x) {
  return gelu_from_tail(x, -1.0F, -1.1504804F, -0.46086356F, -0.051418595F, 0.0072603463F, -0.00061973836F,
                        2.343319e-05F);
}

}  // namespace rough

}  // namespace uncanny::cuda::lane
