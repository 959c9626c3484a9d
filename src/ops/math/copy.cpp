#include "ops/checks.h"

namespace uncanny::ops {

ACLNN(InplaceCopy, copy)(Plan& plan, const Out& self_ref, const Tensor& src) {
  require_dtype(self_ref, kAnyDtype);
  require_dtype(src, kAnyDtype);
  require_broadcasts_to(src, self_ref.shape);
  plan.copy(src, self_ref);
}

}  // namespace uncanny::ops
