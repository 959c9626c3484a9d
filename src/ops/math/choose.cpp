// Operators that keep some elements and replace the others.
#include <limits>

#include "ops/map.h"
#include "primitives/patterns.h"

namespace uncanny::ops {
namespace {

// A bound beyond the compute type must not wrap.
Scalar within(const Scalar& bound, Dtype dtype) {
  if (compute_type(dtype) != Dtype::i32) return bound;
  return Scalar::whole(std::clamp<int64_t>(bound.integer, INT32_MIN, INT32_MAX));
}

void clamp(Plan& plan, const Tensor& self, const OptionalScalar& low, const OptionalScalar& high, const Tensor& out) {
  require(low || high, "clipValueMin and clipValueMax are both null");
  const Dtype dtype = check_terms({self, low ? *low : *high, high ? *high : *low}, kNumbers | kBool, out);
  // Real bounds of integers are converted, where the output says that the result is not to be real.
  const Dtype result = self.dtype == out.dtype ? self.dtype : dtype;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  map_result(plan, Formula::clamp, result,
             {self, within(low.value_or(-kInfinity), result), within(high.value_or(kInfinity), result)}, out);
}

void triangle(Plan& plan, const Tensor& self, bool keeps_upper, int64_t diagonal, const Tensor& out) {
  require_dtype(self, kAnyDtype);
  require_rank(self, 2, kMostDimensions);
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  plan.add(prim::Triangle{keeps_upper, diagonal}, {self}, {out});
}

}  // namespace

ACLNN(Clamp, clamp)(Plan& plan, const Tensor& self, OptionalScalar clip_value_min, OptionalScalar clip_value_max,
                    const Out& out) {
  clamp(plan, self, clip_value_min, clip_value_max, out);
}

ACLNN(ClampMin, clamp)(Plan& plan, const Tensor& self, const Scalar& clip_value_min, const Out& out) {
  clamp(plan, self, clip_value_min, {}, out);
}

ACLNN(ClampMax, clamp)(Plan& plan, const Tensor& self, const Scalar& clip_value_max, const Out& out) {
  clamp(plan, self, {}, clip_value_max, out);
}

ACLNN(InplaceClampMax, clamp)(Plan& plan, const InOut& self_ref, const Scalar& clip_value_max) {
  ClampMax(plan, self_ref.in, clip_value_max, self_ref.out);
}

ACLNN(Threshold, threshold)(Plan& plan, const Tensor& self, const Scalar& threshold, const Scalar& value,
                            const Out& out) {
  const Dtype dtype = check_terms({self}, kFloats | kIntegers, out);
  map_result(plan, Formula::threshold, dtype, {self, within(threshold, dtype), value}, out);
}

ACLNN(InplaceThreshold, threshold)(Plan& plan, const InOut& self_ref, const Scalar& threshold, const Scalar& value) {
  Threshold(plan, self_ref.in, threshold, value, self_ref.out);
}

ACLNN(InplaceMaskedFillScalar, masked_fill_scalar)(Plan& plan, const InOut& self_ref, const Tensor& mask,
                                                   const Scalar& value) {
  require_dtype(self_ref.in, kNumbers | kBool);
  require_dtype(mask, kBool);
  require_broadcasts_to(mask, self_ref.in.shape);
  const Dtype dtype = self_ref.in.dtype;
  map(plan, Formula::select, dtype,
      {mask, dtype == Dtype::boolean ? Scalar::whole(value.real != 0) : value, self_ref.in}, self_ref.out);
}

ACLNN(Tril, tril)(Plan& plan, const Tensor& self, int64_t diagonal, const Out& out) {
  triangle(plan, self, false, diagonal, out);
}

ACLNN(InplaceTril, tril)(Plan& plan, const InOut& self_ref, int64_t diagonal) {
  Tril(plan, self_ref.in, diagonal, self_ref.out);
}

ACLNN(Triu, triu)(Plan& plan, const Tensor& self, int64_t diagonal, const Out& out) {
  triangle(plan, self, true, diagonal, out);
}

ACLNN(InplaceTriu, triu)(Plan& plan, const InOut& self_ref, int64_t diagonal) {
  Triu(plan, self_ref.in, diagonal, self_ref.out);
}

}  // namespace uncanny::ops
