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

void extreme(Plan& plan, Formula formula, const Tensor& self, const Tensor& other, const Tensor& out) {
  map_result(plan, formula, check_terms({self, other}, kNumbers | kBool, out), {self, other}, out);
}

void masked_fill(Plan& plan, const InOut& self, const Tensor& mask, const Term& value) {
  require_dtype(self.in, kAnyDtype);
  require_dtype(mask, kBool);
  require_broadcasts_to(mask, self.in.shape);
  map(plan, Formula::select, self.in.dtype, {mask, value, self.in}, self.out);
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

ACLNN(Hardtanh, hardtanh)(Plan& plan, const Tensor& self, const Scalar& clip_value_min, const Scalar& clip_value_max,
                          const Out& out) {
  clamp(plan, self, clip_value_min, clip_value_max, out);
}

ACLNN(InplaceHardtanh, hardtanh)(Plan& plan, const InOut& self_ref, const Scalar& clip_value_min,
                                 const Scalar& clip_value_max) {
  Hardtanh(plan, self_ref.in, clip_value_min, clip_value_max, self_ref.out);
}

ACLNN(Maximum, maximum)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  extreme(plan, Formula::maximum, self, other, out);
}

ACLNN(Minimum, minimum)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  extreme(plan, Formula::minimum, self, other, out);
}

ACLNN(ClampMinTensor, clamp)(Plan& plan, const Tensor& self, const Tensor& clip_value_min, const Out& out) {
  Maximum(plan, self, clip_value_min, out);
}

ACLNN(InplaceClampMinTensor, clamp)(Plan& plan, const InOut& self_ref, const Tensor& clip_value_min) {
  ClampMinTensor(plan, self_ref.in, clip_value_min, self_ref.out);
}

ACLNN(ClampMaxTensor, clamp)(Plan& plan, const Tensor& self, const Tensor& max, const Out& out) {
  Minimum(plan, self, max, out);
}

ACLNN(InplaceClampMaxTensor, clamp)(Plan& plan, const InOut& self_ref, const Tensor& max) {
  ClampMaxTensor(plan, self_ref.in, max, self_ref.out);
}

ACLNN(ClampTensor, clamp)(Plan& plan, const Tensor& self, const Optional& clip_value_min,
                          const Optional& clip_value_max, const Out& out) {
  require(clip_value_min || clip_value_max, "clipValueMin and clipValueMax are both null");
  if (!clip_value_max) return Maximum(plan, self, clip_value_min, out);
  if (!clip_value_min) return Minimum(plan, self, clip_value_max, out);
  const Dtype dtype = check_terms({self, clip_value_min, clip_value_max}, kNumbers | kBool, out);
  map_result(plan, Formula::bound, dtype, {self, clip_value_min, clip_value_max}, out);
}

ACLNN(Threshold, threshold)(Plan& plan, const Tensor& self, const Scalar& threshold, const Scalar& value,
                            const Out& out) {
  const Dtype dtype = check_terms({self}, kFloats | kIntegers, out);
  map_result(plan, Formula::threshold, dtype, {self, within(threshold, dtype), value}, out);
}

ACLNN(InplaceThreshold, threshold)(Plan& plan, const InOut& self_ref, const Scalar& threshold, const Scalar& value) {
  Threshold(plan, self_ref.in, threshold, value, self_ref.out);
}

ACLNN(ThresholdBackward, threshold_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                             const Scalar& threshold, const Out& out) {
  const Dtype dtype = check_terms({grad_output, self}, kNumbers, out);
  map_result(plan, Formula::threshold_gradient, dtype, {grad_output, self, within(threshold, dtype)}, out);
}

ACLNN(InplaceMaskedFillScalar, masked_fill_scalar)(Plan& plan, const InOut& self_ref, const Tensor& mask,
                                                   const Scalar& value) {
  masked_fill(plan, self_ref, mask, self_ref.in.dtype == Dtype::boolean ? Scalar::whole(value.real != 0) : value);
}

ACLNN(InplaceMaskedFillTensor, masked_fill_tensor)(Plan& plan, const InOut& self_ref, const Tensor& mask,
                                                   const Tensor& value) {
  require_dtype(self_ref.in, kAnyDtype);
  require_dtype(value, kAnyDtype);
  require(value.count() == 1, "value has the shape {}; it must have one element", value.shape);
  masked_fill(plan, self_ref, mask, plan.cast(value.restrided({}, {}), self_ref.in.dtype));
}

ACLNN(SWhere, s_where)(Plan& plan, const Tensor& condition, const Tensor& self, const Tensor& other, const Out& out) {
  require_dtype(condition, kBool | Dtypes{Dtype::u8});
  Tensor mask = condition;
  mask.dtype = self.dtype;  // so that it has no part in the common type
  map_result(plan, Formula::select, check_terms({self, other, mask}, kAnyDtype, out), {condition, self, other}, out);
}

ACLNN(NanToNum, nan_to_num)(Plan& plan, const Tensor& self, float nan, float posinf, float neginf, const Out& out) {
  require_alike(self, kAnyDtype, out);
  if (!(kReals | kComplex).has(self.dtype)) return plan.copy(self, out);
  map(plan, Formula::nan_to_num, self.dtype, {self, nan, posinf, neginf}, out);
}

ACLNN(InplaceNanToNum, nan_to_num)(Plan& plan, const InOut& self_ref, float nan, float posinf, float neginf) {
  NanToNum(plan, self_ref.in, nan, posinf, neginf, self_ref.out);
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
