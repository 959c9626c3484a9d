#include "ops/expression.h"

namespace uncanny::ops {
namespace {

// One for all elements, or one for each index of an axis. torch_npu also passes them ready to broadcast.
Tensor along_axis(Plan& plan, const Tensor& values, const Tensor& x, int64_t axis) {
  if (values.count() == 1) return plan.reshaped(values, {});
  const int place = axis_of(axis, x, "axis");
  require(x.rank() > 0 && values.count() == x.shape[place], "{} of shape {} does not fit axis {} of x, of shape {}",
          values.name, values.shape, axis, x.shape);
  return plan.reshaped(values, Dims::filled(x.rank(), 1).with(place, values.count()));
}

}  // namespace

ACLNN(Quantize, quantize)
(Plan& plan, const Tensor& x, const Tensor& scales, const Optional& zero_points, Dtype dtype, int32_t axis,
 const Out& out) {
  require_dtype(x, kFloats);
  require_dtype(scales, kReals);
  require_dtype(zero_points, kNumbers);
  require_dtype("dtype", dtype, {Dtype::i8, Dtype::u8, Dtype::i32});
  require_dtype(out, {dtype});
  require_shape(out, x.shape);
  const Tensor steps = (Expression(plan, x) / Expression(plan, along_axis(plan, scales, x, axis))).tensor();
  if (zero_points) map(plan, Formula::add, Dtype::f32, {steps, along_axis(plan, zero_points, x, axis), 1}, steps);
  map(plan, Formula::round, Dtype::f32, {steps}, dtype == Dtype::i32 ? out : steps);
  if (dtype == Dtype::i8) map(plan, Formula::clamp, Dtype::f32, {steps, INT8_MIN, INT8_MAX}, out);
  if (dtype == Dtype::u8) map(plan, Formula::clamp, Dtype::f32, {steps, 0, UINT8_MAX}, out);
}

}  // namespace uncanny::ops
