// Copies and fills.
#include "ops/checks.h"
#include "ops/fill.h"

namespace uncanny::ops {

ACLNN(InplaceCopy, copy)(Plan& plan, const Out& self_ref, const Tensor& src) {
  require_dtype(self_ref, kAnyDtype);
  require_dtype(src, kAnyDtype);
  require_broadcasts_to(src, self_ref.shape);
  plan.copy(src, self_ref);
}

ACLNN(Cast, cast)(Plan& plan, const Tensor& self, Dtype dtype, const Out& out) {
  require_implemented(dtype != Dtype::i4, "a cast to INT4");
  require_dtype(self, kAnyDtype);
  require_dtype("dtype", dtype, kAnyDtype);
  require(out.dtype == dtype, "out is {}; it must be {}, as dtype is", out.dtype, dtype);
  require_shape(out, self.shape);
  plan.copy(self, out);
}

ACLNN(InplaceFillScalar, fill_scalar)(Plan& plan, const Out& self_ref, const Scalar& value) {
  require_dtype(self_ref, kAnyDtype);
  fill(plan, self_ref, value);
}

ACLNN(InplaceZero, zero)(Plan& plan, const Out& self_ref) {
  require_dtype(self_ref, kAnyDtype);
  fill(plan, self_ref, 0);
}

ACLNN(InplaceOne, ones)(Plan& plan, const Out& self_ref) { InplaceFillScalar(plan, self_ref, 1); }

ACLNN(InplaceFillTensor, fill_tensor)(Plan& plan, const Out& self_ref, const Tensor& value) {
  require(value.count() == 1, "value has the shape {}; it must have one element", value.shape);
  InplaceCopy(plan, self_ref, value.restrided({}, {}));
}

}  // namespace uncanny::ops
