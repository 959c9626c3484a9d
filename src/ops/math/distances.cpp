#include "primitives/distances.h"

#include <cmath>

#include "ops/checks.h"

namespace uncanny::ops {
namespace {

void require_norm(float p) { require(p >= 0, "p is {}; it must not be negative", p); }

// Returns the shape of their distances.
Dims check_points(const Tensor& x1, const Tensor& x2) {
  require_dtype(x1, kFloats);
  require_same_dtype(x2, x1);
  require_rank(x1, 2, kMostDimensions);
  require_rank(x2, 2, kMostDimensions);
  require(x1.shape[-1] == x2.shape[-1], "x1 and x2 have the shapes {} and {}, whose points differ in width", x1.shape,
          x2.shape);
  return broadcast_shape(x1.selected(-1, 0).selected(-1, 0), x2.selected(-1, 0).selected(-1, 0)) +
         Dims{x1.shape[-2], x2.shape[-2]};
}

// Each gives floats with the leading dimensions of `shape`.
Tensor as_rows(Plan& plan, const Tensor& points, const Dims& shape) {
  return plan.cast(points, Dtype::f32).broadcast_to(shape.first(shape.size() - 2) + points.shape.last(2));
}
Tensor as_columns(Plan& plan, const Tensor& points, const Dims& shape) {
  return as_rows(plan, plan.contiguous(points.transposed(-1, -2), Dtype::f32), shape);
}

}  // namespace

// The modes allow a matrix product, which is no faster here, and less accurate.
ACLNN(Cdist, cdist)(Plan& plan, const Tensor& x1, const Tensor& x2, float p, int64_t /*compute_mode*/, const Out& out) {
  require_norm(p);
  require_same_dtype(out, x1);
  require_shape(out, check_points(x1, x2));
  plan.add(prim::Distances{p}, {as_rows(plan, x1, out.shape), as_columns(plan, x2, out.shape)},
           {plan.contiguous_output(out, Dtype::f32)});
}

ACLNN(Pdist, pdist)(Plan& plan, const Tensor& self, float p, const Out& out) {
  require_norm(p);
  require_rank(self, 2, 2);
  const Dims square = check_points(self, self);
  require_same_dtype(out, self);
  require_shape(out, {(square.product() - self.shape[0]) / 2});
  plan.add(prim::Distances{.p = p, .gives_triangle = true},
           {as_rows(plan, self, square), as_columns(plan, self, square)}, {plan.contiguous_output(out, Dtype::f32)});
}

// A p of -1 stands for infinity.
ACLNN(CdistBackward, cdist_backward)
(Plan& plan, const Tensor& grad, const Tensor& x1, const Tensor& x2, const Tensor& cdist, float p, const Out& out) {
  if (p == -1) p = INFINITY;
  require_norm(p);
  const Dims shape = check_points(x1, x2);
  for (const Tensor* each : {&grad, &cdist, &out}) require_same_dtype(*each, x1);
  require_shape(grad, shape);
  require_shape(cdist, shape);
  require_shape(out, shape.with(-1, x1.shape[-1]));
  plan.add(prim::DistanceGradient{p},
           {as_rows(plan, x2, shape), as_columns(plan, x1, shape), as_columns(plan, cdist, shape),
            as_columns(plan, grad, shape)},
           {plan.contiguous_output(out.transposed(-1, -2), Dtype::f32)});
}

}  // namespace uncanny::ops
