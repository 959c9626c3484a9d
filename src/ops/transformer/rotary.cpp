#include "primitives/rotary.h"

#include "ops/contiguous_rows.h"

namespace uncanny::ops {

ACLNN(RotaryPositionEmbedding, rotary_position_embedding)
(Plan& plan, const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode, const Out& out) {
  enum Mode : uint8_t { half, interleave, quarter, interleave_half };
  using Pairs = prim::Rotary::Pairs;
  require(mode >= half && mode <= interleave_half, "mode is {}; it must be 0 to 3", mode);
  require_dtype(x, kFloats);
  require_rank(x, 3, 4);
  const int64_t width = x.shape[-1], parts = mode == quarter ? 4 : 2;
  require(width % parts == 0, "x has rows of {}; in mode {} that must be a multiple of {}", width, mode, parts);
  require_broadcasts_to(cos, x.shape);
  require(cos.rank() != 0 && cos.shape[-1] == width, "cos has the shape {}; its rows must be as long as x's, {}",
          cos.shape, width);
  require_shape(sin, cos.shape);
  require_shape(out, x.shape);
  for (const Tensor* tensor : {&cos, &sin, &out}) require_same_dtype(*tensor, x);

  Tensor operands[] = {with_contiguous_rows(plan, x), with_contiguous_rows(plan, cos).broadcast_to(x.shape),
                       with_contiguous_rows(plan, sin).broadcast_to(x.shape), output_with_contiguous_rows(plan, out)};
  if (mode == quarter) {
    for (Tensor& operand : operands) operand = with_split_rows(operand, 2);
  }
  constexpr Pairs kPairs[] = {Pairs::halves, Pairs::neighbours, Pairs::halves, Pairs::neighbours_to_halves};
  plan.add(prim::Rotary{kPairs[mode]}, {operands[0], operands[1], operands[2]}, {operands[3]});
}

}  // namespace uncanny::ops
