#include "ops/mc2/projection.h"

#include "ops/matmul/linear.h"

namespace uncanny::ops {

Projection::Input Projection::checked_input(Plan& plan, const Tensor& x, const Optional& row_scales) const {
  require_dtype(x, scales ? Dtypes{Dtype::i8} : Dtypes{Dtype::f16, Dtype::bf16});
  if (!weight_scales) require_same_dtype(weight, x);
  require_rank(weight, 2, 2);
  if (!weight_scales) require_same_k(x, weight);
  require_shape(bias, {columns()});
  const int64_t rows = x.shape.without(-1).product();
  if (row_scales) {
    require(static_cast<bool>(scales), "{} is given, but the weight has no scales", row_scales.name);
    require(row_scales.count() == rows, "{} has the shape {}, but {} has {} rows", row_scales.name, row_scales.shape,
            x.name, rows);
  }
  return {plan.reshaped(x, {rows, x.shape[-1]}), plan.reshaped(row_scales, {rows})};
}

void Projection::apply(Plan& plan, const Input& input, const Tensor& out) const {
  const Linear linear = {.weights = Weights::of(plan, weight, input.x),
                         .bias = bias,
                         .scales = scales,
                         .row_scales = input.scales,
                         .weight_scales = weight_scales,
                         .weight_offsets = weight_offsets,
                         .run = weight_group};
  linear.apply(plan, input.x, out);
}

void require_usual_options(Text reduce_op, int64_t comm_turn, int64_t stream_mode) {
  require(reduce_op == "sum", "reduceOp is {:?}; it must be \"sum\"", reduce_op);
  require(comm_turn == 0, "commTurn is {}; it must be 0", comm_turn);
  require(stream_mode == 1, "streamMode is {}; it must be 1", stream_mode);
}

}  // namespace uncanny::ops
