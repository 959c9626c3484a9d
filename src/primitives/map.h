#pragma once

#include <array>
#include <cstdint>

#include "primitives/dtype.h"

namespace uncanny::prim {

// Operands in capitals are scalars. Each of the others is a tensor or a scalar, and at least one is a tensor.
enum class Formula : uint8_t {
  // In any compute type. Integers wrap. An integer's quotient by zero is 0, and its remainder is itself.
  abs,                 // x
  negate,              // x
  sign,                // x; 0 for NaN
  relu,                // x
  add,                 // a, b, ALPHA: a + ALPHA b
  add_relu,            // a, b, ALPHA
  add_product,         // x, a, b, SCALE: x + SCALE a b
  multiply,            // a, b
  cube,                // x
  power,               // base, exponent; an integer to a negative power is the reciprocal's whole part
  trunc_divide,        // a, b
  floor_divide,        // a, b
  fmod,                // a, b; with the sign of a
  remainder,           // a, b; with the sign of b
  maximum,             // a, b; NaN wins
  minimum,             // a, b
  clamp,               // x, LOW, HIGH: max(min(x, HIGH), LOW)
  bound,               // x, low, high: min(max(x, low), high)
  threshold,           // x, THRESHOLD, VALUE: x <= THRESHOLD ? VALUE : x
  threshold_gradient,  // g, x, THRESHOLD: x <= THRESHOLD ? 0 : g
  select,              // condition, a, b: the condition is a tensor, and is converted to BOOL
  equal,               // a, b; these five give BOOL
  unequal,             // a, b
  less,                // a, b
  less_equal,          // a, b
  has_sign_bit,        // x

  // In INT32 or INT64. Beside BOOL tensors, a scalar is 0 or 1.
  bit_and,      // a, b
  bit_or,       // a, b
  bit_xor,      // a, b
  shift_left,   // x, bits; a negative number of bits shifts them all out
  shift_right,  // x, bits
  gcd,          // a, b

  // In FLOAT or DOUBLE, of one operand.
  // clang-format off
  floor, ceil, trunc, round, frac,
  sqrt, rsqrt, exp, exp2, expm1, log, log2, log10, log1p,
  sin, cos, tan, asin, acos, atan, sinc, angle,
  sinh, cosh, tanh, asinh, acosh, atanh,
  sigmoid, erf, erfc,
  // clang-format on

  // In FLOAT or DOUBLE. In a gradient, g is the result's, and x is the operand or y the result.
  divide,               // a, b
  add_quotient,         // x, a, b, SCALE: x + SCALE a / b
  lerp,                 // start, end, weight
  round_scaled,         // x, UP, DOWN: round(x UP / DOWN) DOWN / UP
  atan2,                // y, x
  hypot,                // a, b
  xlogy,                // x, y
  log_add_exp,          // a, b, SCALE: log(exp(SCALE a) + exp(SCALE b)) / SCALE
  logit,                // x, LOW, HIGH: of x within those bounds
  logit_gradient,       // g, x, LOW, HIGH, OUTSIDE
  nan_to_num,           // x, NAN, INFINITY, MINUS_INFINITY
  is_finite,            // x; these two give BOOL
  is_close,             // a, b, RELATIVE, ABSOLUTE, NANS_ARE_EQUAL
  sigmoid_gradient,     // g, y
  tanh_gradient,        // g, y
  leaky_relu,           // x, SLOPE
  leaky_relu_gradient,  // g, x, slope: x > 0 ? g : slope g
  slope_gradient,       // g, x: x > 0 ? 0 : g x
  gate,           // g, x, BETA, THRESHOLD: BETA x > THRESHOLD ? g : g sigmoid(BETA x), which is softplus' gradient
  gate_gradient,  // g, a, x: of a sigmoid(x), by x

  // In FLOAT.
  erfinv,               // x
  elu,                  // x, OUTER, SCALE, INNER: x > 0 ? SCALE x : OUTER (exp(INNER x) - 1)
  elu_gradient,         // g, x, OUTER, SCALE, INNER
  elu_result_gradient,  // g, y, OUTER, SCALE, INNER
  silu,                 // x
  swish_gradient,       // g, x, BETA: of x sigmoid(BETA x)
  gelu,                 // x
  gelu_gradient,        // g, x
  tanh_gelu,            // x
  tanh_gelu_gradient,   // g, x
  mish,                 // x
  mish_gradient,        // g, x
  hardsigmoid,          // x
  hardswish,            // x
  hardswish_gradient,   // g, x, EDGE: the curve is where |x| < EDGE
  softplus,             // x, BETA, THRESHOLD
  softshrink,           // x, LAMBDA
  keep_outside,         // g, x, LAMBDA: |x| <= LAMBDA ? 0 : g
  keep_between,         // g, x, LOW, HIGH, SCALE: LOW < x < HIGH ? SCALE g : 0
  swiglu,               // a, b: silu(a) b

#include "primitives/formulas/losses-inl.h"
#include "primitives/formulas/updates-inl.h"

  count
};

// Computes one output, element by element, from up to three inputs of its shape. All have any strides and any dtypes
// but complex ones: the operands are converted to the compute type, and the result to the output's, as Copy would.
struct Map {
  static constexpr const char* kName = "map";
  static constexpr bool kWorksInPlace = true;
  static constexpr int kMostOperands = 5;

  Formula formula;
  Dtype compute;        // FLOAT, DOUBLE, INT32 or INT64
  uint8_t tensor_bits;  // bit k is set if operand k is the next input, and clear if it is `scalars[k]`
  std::array<Scalar, kMostOperands> scalars;
};

}  // namespace uncanny::prim
