// Brings operands into the form that the primitives which work along an axis take.
#pragma once

#include "ops/checks.h"

namespace uncanny::ops {

inline bool is_dense_from(const Tensor& tensor, int first_axis) {
  int64_t stride = 1;
  for (int axis = tensor.rank() - 1; axis >= first_axis; stride *= tensor.shape[axis--]) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride) return false;
  }
  return true;
}

// The input itself if it has the dtype and is dense from the axis on, and otherwise a copy.
inline Tensor dense_from(Plan& plan, const Tensor& input, int axis, Dtype dtype) {
  return input.dtype == dtype && is_dense_from(input, axis) ? input : plan.contiguous(input, dtype);
}
inline Tensor dense_from(Plan& plan, const Tensor& input, int axis) {
  return dense_from(plan, input, axis, input.dtype);
}

// Reductions and sorts take no integers of under 32 bits.
inline Dtype widened(Dtype dtype) { return kReals.has(dtype) || dtype == Dtype::i64 ? dtype : Dtype::i32; }

// For operators that convert `self` to `dtype` before they add it up.
inline void require_summable(const Tensor& self, Dtype dtype, const Tensor& out) {
  constexpr Dtypes kAllowed = kNumbers | kBool | kComplex;
  require_dtype(self, kAllowed);
  require_dtype("dtype", dtype, kAllowed);
  require_dtype(out, kAllowed);
  require_implemented(!kComplex.has(dtype), "complex arithmetic");
}

}  // namespace uncanny::ops
