#include "ops/matmul/batches.h"

#include "primitives/patterns.h"

namespace uncanny::ops {

void apply_to_batches(Plan& plan, Linear linear, const Tensor& x, const Tensor& weights, const Tensor& y) {
  require_rank(x, 2, 6);
  require_rank(weights, 2, 6);
  const auto leading = [](const Tensor& matrices) {
    const int rank = matrices.rank() - 2;
    return matrices.restrided(matrices.shape.first(rank), matrices.strides.first(rank));
  };
  const Dims batch = broadcast_shape(leading(x), leading(weights));
  const int64_t m = x.shape[-2], count = batch.product();
  const Tensor left = x.broadcast_to(batch + x.shape.last(2));
  if (Tensor& each = linear.row_scales; each && each.count() == m)
    each = plan.reshaped(each, {m}).broadcast_to(batch + Dims{m});
  linear.weights = Weights::of(plan, weights, x);
  if (linear.weights.groups() == 1 && (!linear.bias || linear.bias.rank() <= 2)) return linear.apply(plan, left, y);

  Tensor& stored = linear.weights.stored;
  const Dims each = stored.shape.without(0);
  const Tensor spread = plan.reshaped(stored, leading(weights).shape + each).broadcast_to(batch + each);
  require_implemented(stored.dtype != Dtype::i4 || spread.viewed_as(Dims{count} + each),
                      "broadcasting a batch of INT4 weights");
  stored = plan.reshaped(spread, Dims{count} + each);
  if (linear.weights.layout == Weights::Layout::strided && stored.dtype != Dtype::i4) stored = as_factor(plan, stored);
  for (Tensor* table : {&linear.bias, &linear.scales, &linear.weight_scales, &linear.weight_offsets}) {
    if (!*table || table->rank() < 2) continue;
    require_broadcasts_to(*table, batch + table->shape.last(2));
    *table = table->broadcast_to(batch + table->shape.last(2));
  }
  const Tensor ends = plan.temporary({count}, Dtype::i64);
  plan.add(prim::Ramp{Scalar::whole(m), Scalar::whole(m)}, {}, {ends});
  linear.apply(plan, left, y, {ends});
}

}  // namespace uncanny::ops
