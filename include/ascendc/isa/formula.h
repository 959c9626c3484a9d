// A lanewise function that the device composes of many vector instructions, and the model computes in one pass.
#pragma once

#include "ascendc/isa/core.h"

namespace uncanny::isa {

// Functions of sources a and b and a scalar s.
enum class Function : uint8_t {
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  erfc,
  lgamma,
  digamma,
  taylor_exp,  // s is the degree, an integer
  log2,
  log10,
  floor,
  ceil,
  round,
  trunc,
  frac,
  sign,
  sigmoid,
  silu,
  swish,  // a sigmoid(s a)
  gelu,
  faster_gelu,
  faster_gelu_v2,
  raise_to_scalar,  // a to the power s
  raise_scalar,     // s to the power a
  power,            // the first with two sources
  fmod,
  bit_xor,
  axpy,    // a s + b
  swiglu,  // a swish(b)
  geglu,   // a gelu(b)
  reglu,   // a relu(b)
  count,
};

constexpr uint32_t sources_of(Function function) { return function >= Function::power ? 2 : 1; }

// The operands are `count` consecutive elements of one type, in UB.
struct Formula {
  Function function;
  Type type;
  uint32_t scalar;  // the bits of a float, or of an int32 if that is the type
  uint32_t count;
  Local dst, a, b;
  Local scratch;  // the device works in as much of its extent as it likes; the model does not touch it
};

}  // namespace uncanny::isa

// Leaves the mask register reset.
extern "C" UNCANNY_INSTRUCTION void uncanny_aiv_formula(const uncanny::isa::Formula* formula);
