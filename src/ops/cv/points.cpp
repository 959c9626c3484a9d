// Operators on point clouds.
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/places.h"

namespace uncanny::ops {

// Gives each point's gradient to its three neighbours. The gradients are [B, C, N] and [B, C, m], and may end in a
// dimension of length 1.
ACLNN(ThreeInterpolateBackward, three_interpolate_backward)(Plan& plan, const Tensor& grad_x, const Tensor& idx,
                                                            const Tensor& weight, int m, const Out& grad_y) {
  require_dtype(grad_x, kFloats);
  require_dtype(idx, kIndices);
  require_same_dtype(weight, grad_x);
  require_same_dtype(grad_y, grad_x);
  require_rank(grad_x, 3, 4);
  if (grad_x.rank() == 4) require_shape(grad_x, grad_x.shape.with(3, 1));
  require_shape(grad_y, grad_x.shape.with(2, m));
  require_shape(idx, {grad_x.shape[0], grad_x.shape[2], 3});
  require_shape(weight, idx.shape);
  const Tensor from = grad_x.rank() == 4 ? grad_x.selected(3, 0) : grad_x;
  const Tensor to = grad_y.rank() == 4 ? grad_y.selected(3, 0) : grad_y;
  const Tensor totals = plan.contiguous_output(to, Dtype::f32), terms = plan.temporary(from.shape, Dtype::f32);
  fill(plan, totals, 0);
  for (const int neighbour : {0, 1, 2}) {
    map(plan, Formula::multiply, Dtype::f32, {from, weight.selected(2, neighbour).unsqueezed(1)}, terms);
    const Tensor index = idx.selected(2, neighbour).unsqueezed(1).broadcast_to(from.shape);
    Places::of_elements(totals, 2, index).scatter(plan, Update::add, terms);
  }
}

}  // namespace uncanny::ops
