#include "primitives/scan.h"

#include "ops/lines.h"

namespace uncanny::ops {

ACLNN(Cumsum, cumsum)(Plan& plan, const Tensor& self, int64_t dim, Dtype dtype, const Out& out) {
  require_summable(self, dtype, out);
  require_shape(out, self.shape);
  const int axis = axis_of(dim, self);
  const Dtype computed = kReals.has(dtype) ? dtype : Dtype::i64;
  plan.add(prim::Scan{axis}, {dense_from(plan, plan.cast(self, dtype), axis, computed)},
           {plan.contiguous_output(plan.contiguous_output(out, dtype), computed)});
}

}  // namespace uncanny::ops
