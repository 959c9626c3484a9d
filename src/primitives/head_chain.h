#pragma once

#include "primitives/paged.h"
#include "primitives/rotary.h"

namespace uncanny::prim {

// Takes each head of x [batch, length, heads, width] from a projection to a cache, in float and in one pass over
// memory. A stage is left out if its operands are absent.
//
//   normalise   v = gain gamma v / sqrt(mean(v²) + epsilon)
//   rotate      the first columns of v, as Rotary does; result = v
//   quantise    v = v * scales + offsets, or v / scales + offsets
//   store       v goes to the cache as in PagedStore, where an absent index is zeros
//
// gamma is [width]. cos and sin are as x, but may have shorter rows. scales and offsets are FLOAT [heads, width], and
// `result` has x's shape. All these are FLOAT, FLOAT16 or BFLOAT16, with contiguous rows. So is the cache, or else it
// is INT8, and v is rounded and saturated. A head is a whole number of its pieces.
struct HeadChain {
  static constexpr const char* kName = "head_chain";
  static constexpr bool kWorksInPlace = true;

  enum Input : uint8_t { x, gamma, cos, sin, scales, offsets, index };
  enum Output : uint8_t { result, cache };

  float epsilon = 0, gain = 1;
  Rotary::Pairs pairs = Rotary::Pairs::halves;
  bool divides = false;
  Placement placement = {};
};

}  // namespace uncanny::prim
