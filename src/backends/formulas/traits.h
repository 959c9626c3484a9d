// What a back end knows of a formula, besides its body.
#pragma once

#include <cstdint>

#include "primitives/map.h"

namespace uncanny {

// FLOAT; that and DOUBLE; INT32 and INT64; all four.
enum class ComputeTypes : uint8_t { floats, reals, integers, numbers };

struct FormulaTraits {
  constexpr bool computes_in(Dtype dtype) const {
    if (types == ComputeTypes::numbers) return true;
    if (types == ComputeTypes::floats) return dtype == Dtype::f32;
    return kReals.has(dtype) == (types == ComputeTypes::reals);
  }

  ComputeTypes types = ComputeTypes::floats;
  uint8_t tensors = 1;   // the first operands, which may be tensors
  uint8_t scalars = 0;   // the rest
  bool selects = false;  // the first operand is a mask
  bool decides = false;  // the result is a mask

  // The CPU's cost of an element, in bytes copied. The loops of those that cost nothing are unrolled.
  uint8_t cost = 0;
  // The CPU's loops for FLOAT16 and BFLOAT16, which otherwise pass through tiles of FLOAT. They are for formulas that
  // are cheap or much used.
  bool has_short_loops = true;
  // The CPU's loop for BOOL, INT8 and UINT8, for a formula in which each bit stands alone.
  bool has_byte_loop = false;
  // Spares the build: the CPU has one plain loop for each compute type, and the GPU one kernel for all such formulas.
  bool is_rare = false;
};

}  // namespace uncanny
