#include "primitives/triangular_solve.h"

#include "ops/contiguous_rows.h"

namespace uncanny::ops {

ACLNN(TriangularSolve, triangular_solve)
(Plan& plan, const Tensor& self, const Tensor& A, bool upper, bool transpose, bool unitriangular, const Out& x_out,
 const Out& m_out) {
  require_dtype(self, unitriangular ? Dtypes{Dtype::f32} : Dtypes{Dtype::f32, Dtype::f64} | kComplex);
  for (const Tensor* each : {&A, &x_out, &m_out}) require_same_dtype(*each, self);
  require_rank(self, 2, kMostDimensions);
  require_rank(A, 2, kMostDimensions);
  const int64_t order = self.shape[-2];
  require_shape(A, A.shape.with(-2, order).with(-1, order));
  const auto leading = [](const Tensor& matrices) { return matrices.selected(-1, 0).selected(-1, 0); };
  const Dims batch = broadcast_shape(leading(self), leading(A));
  require_shape(x_out, batch + self.shape.last(2));
  require_shape(m_out, batch + A.shape.last(2));
  require_implemented(!kComplex.has(self.dtype), "a solve in {}", self.dtype);

  const Tensor a = A.broadcast_to(m_out.shape);
  plan.add(prim::TriangularSolve{.is_upper = upper != transpose, .has_unit_diagonal = unitriangular},
           {transpose ? a.transposed(-1, -2) : a, with_contiguous_rows(plan, self).broadcast_to(x_out.shape)},
           {output_with_contiguous_rows(plan, x_out)});
  plan.copy(a, m_out);
}

}  // namespace uncanny::ops
