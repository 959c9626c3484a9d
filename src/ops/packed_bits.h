// Flags packed eight to a byte, the first in the lowest bit.
#pragma once

#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/map.h"

namespace uncanny::ops {

inline Tensor bit_values(Plan& plan) { return plan.constant(Dims{1, 2, 4, 8, 16, 32, 64, 128}); }

// Both have one dimension. `spare` fills the last byte.
inline void pack_bits(Plan& plan, const Tensor& flags, bool spare, const Tensor& out) {
  const Tensor bits = plan.temporary({(flags.count() + 7) / 8, 8}, Dtype::i32);
  require_dtype(out, {Dtype::u8});
  require_shape(out, {bits.shape[0]});
  fill(plan, bits, spare ? 1 : 0);
  plan.copy(flags, bits.restrided(flags.shape, {1}));
  map(plan, Formula::multiply, Dtype::i32, {bits, bit_values(plan)}, bits);
  ReduceSum(plan, bits, Dims{1}, false, Dtype::u8, out);
}

// A flag that is set is any number but 0.
inline Tensor unpacked_bits(Plan& plan, const Tensor& bytes) {
  require_dtype(bytes, {Dtype::u8});
  require_rank(bytes, 1, 1);
  const Tensor bits = plan.temporary({bytes.count(), 8}, Dtype::u8);
  map(plan, Formula::bit_and, Dtype::i32, {bytes.unsqueezed(1), bit_values(plan)}, bits);
  return bits.restrided({bits.count()}, {1});
}

}  // namespace uncanny::ops
