#pragma once

#include <array>
#include <cstdint>

#include "primitives/dtype.h"

namespace uncanny::prim {

// Operands in capitals are scalars. Each of the others is a tensor or a scalar, and at least one is a tensor.
enum class Formula : uint8_t {
  // In any compute type. Integers wrap.
  abs,         // x
  negate,      // x
  sign,        // x; 0 for NaN
  relu,        // x
  add,         // a, b, ALPHA: a + ALPHA b
  multiply,    // a, b
  cube,        // x
  power,       // base, exponent; an integer to a negative power is the reciprocal's whole part
  clamp,       // x, LOW, HIGH: max(min(x, HIGH), LOW)
  threshold,   // x, THRESHOLD, VALUE: x <= THRESHOLD ? VALUE : x
  select,      // condition, a, b: the condition is a tensor, and is converted to BOOL
  equal,       // a, b; these four give BOOL
  unequal,     // a, b
  less,        // a, b
  less_equal,  // a, b

  // In FLOAT or DOUBLE.
  divide,        // a, b
  add_quotient,  // x, a, b, SCALE: x + SCALE a / b
  sqrt,          // x
  rsqrt,         // x
  exp,           // x
  log,           // x
  sin,           // x
  cos,           // x
  tanh,          // x
  sigmoid,       // x
  leaky_relu,    // x, SLOPE

  // In FLOAT.
  elu,          // x, OUTER, SCALE, INNER: x > 0 ? SCALE x : OUTER (exp(INNER x) - 1)
  silu,         // x
  gelu,         // x
  tanh_gelu,    // x
  hardsigmoid,  // x
  hardswish,    // x
  softplus,     // x, BETA, THRESHOLD
  swiglu,       // a, b: silu(a) b

  count
};

// Computes one output, element by element, from up to three inputs of its shape. All have any strides and any dtypes
// but complex ones: the operands are converted to the compute type, and the result to the output's, as Copy would.
struct Map {
  static constexpr const char* kName = "map";
  static constexpr bool kWorksInPlace = true;
  static constexpr int kMostOperands = 4;

  Formula formula;
  Dtype compute;        // FLOAT, DOUBLE, INT32 or INT64
  uint8_t tensor_bits;  // bit k is set if operand k is the next input, and clear if it is `scalars[k]`
  std::array<Scalar, kMostOperands> scalars;
};

}  // namespace uncanny::prim
