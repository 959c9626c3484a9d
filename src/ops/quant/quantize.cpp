// Quantisation by scales that are given.
#include "ops/declared/math/scatter.h"
#include "ops/expression.h"
#include "ops/fill.h"
#include "ops/quant/options.h"

namespace uncanny::ops {
namespace {

// x / scales + zero_points, as INT8.
void divide_to_int8(Plan& plan, const Tensor& x, const Tensor& scales, const Optional& zero_points, int64_t axis,
                    Rounding rounding, const Tensor& out) {
  add_elementwise_chain(plan, {.x = x,
                               .factors = along_axis(plan, plan.cast(scales, Dtype::f32), x, axis),
                               .offsets = along_axis(plan, plan.cast(zero_points, Dtype::f32), x, axis),
                               .quantized = {out},
                               .options = {.divides = true, .rounding = rounding}});
}

void fake_quantize(Plan& plan, const Tensor& x, const Tensor& scale, const Tensor& zero_point, int64_t axis,
                   bool is_enabled, int64_t quant_min, int64_t quant_max, const Out& out, const Out& mask) {
  require_alike(x, kFloats, out);
  require_dtype(scale, kFloats);
  require_dtype(zero_point, kFloats | kIndices);
  require_dtype(mask, kBool);
  require_shape(mask, x.shape);
  require(quant_min <= quant_max, "quantMin is {}; it must not exceed quantMax, which is {}", quant_min, quant_max);
  const Expression step(plan, along_axis(plan, scale, x, axis)), zero(plan, along_axis(plan, zero_point, x, axis));
  if (!is_enabled) {
    plan.copy(x, out);
    return fill(plan, mask, 1);
  }
  // PyTorch multiplies by the reciprocal, which decides the ties.
  const Tensor steps = (Expression(plan, x) * (1 / step)).tensor();
  map(plan, Formula::round, Dtype::f32, {steps}, steps);
  const Expression least = static_cast<double>(quant_min) - zero, most = static_cast<double>(quant_max) - zero;
  const Expression bounded = Expression::of(Formula::bound, Expression(plan, steps), least, most);
  map(plan, Formula::equal, Dtype::f32, {steps, bounded.tensor()}, mask);
  map(plan, Formula::multiply, Dtype::f32, {bounded.tensor(), step.tensor()}, out);
}

}  // namespace

ACLNN(Quantize, quantize)(Plan& plan, const Tensor& x, const Tensor& scales, const Optional& zero_points, Dtype dtype,
                          int32_t axis, const Out& out) {
  require_dtype(x, kFloats);
  require_dtype(scales, kReals);
  require_dtype(zero_points, kNumbers);
  require_dtype("dtype", dtype, {Dtype::i8, Dtype::u8, Dtype::i32});
  require_dtype(out, {dtype});
  require_shape(out, x.shape);
  if (dtype == Dtype::i8) return divide_to_int8(plan, x, scales, zero_points, axis, Rounding::to_even, out);
  const Tensor steps = (Expression(plan, x) / Expression(plan, along_axis(plan, scales, x, axis))).tensor();
  if (zero_points) map(plan, Formula::add, Dtype::f32, {steps, along_axis(plan, zero_points, x, axis), 1}, steps);
  map(plan, Formula::round, Dtype::f32, {steps}, dtype == Dtype::i32 ? out : steps);
  if (dtype == Dtype::u8) map(plan, Formula::clamp, Dtype::f32, {steps, 0, UINT8_MAX}, out);
}

ACLNN(AscendQuantV3, ascend_quant_v3)(Plan& plan, const Tensor& x, const Tensor& scale, const Optional& offset,
                                      bool sqrt_mode, Text round_mode, int32_t dst_type, int32_t axis, const Out& y) {
  for (const Tensor* tensor : {&x, &scale, &offset}) require_dtype(*tensor, kFloats);
  require_destination(dst_type, y);
  const Tensor factors = along_axis(plan, scale, x, axis);
  add_elementwise_chain(plan, {.x = x,
                               .dequantization = {.column_scales = sqrt_mode ? factors : Tensor{}},
                               .factors = factors,
                               .offsets = along_axis(plan, offset, x, axis),
                               .quantized = {quantized_output(plan, y, x.shape)},
                               .options = {.rounding = rounding_of(round_mode, Rounding::to_even)}});
}

ACLNN(AscendQuant, ascend_quant)(Plan& plan, const Tensor& x, const Tensor& scale, const Optional& offset,
                                 bool sqrt_mode, Text round_mode, int32_t dst_type, const Out& y) {
  AscendQuantV3(plan, x, scale, offset, sqrt_mode, round_mode, dst_type, -1, y);
}

ACLNN(GroupQuant, group_quant)(Plan& plan, const Tensor& x, const Tensor& scale, const Tensor& group_index,
                               const Optional& offset_optional, int32_t dst_type, const Out& y) {
  for (const Tensor* tensor : {&x, &scale, &offset_optional}) require_dtype(*tensor, kFloats);
  require_rank(x, 2, 2);
  require_shape(scale, {group_index.count(), x.shape[1]});
  require(!offset_optional || offset_optional.count() == 1, "offsetOptional has the shape {}; it must have one element",
          offset_optional.shape);
  require_destination(dst_type, y);
  add_chain(plan, {.x = x, .groups = {group_index}, .factors = scale, .offsets = offset_optional, .quantized = {y}});
}

ACLNN(InplaceQuantScatterV2, quant_scatter_v2)(Plan& plan, const InOut& self_ref, const Tensor& indices,
                                               const Tensor& updates, const Tensor& quant_scales,
                                               const Optional& quant_zero_points, int64_t axis, int64_t quant_axis,
                                               int64_t reduction, Text round_mode) {
  require_dtype(self_ref.out, {Dtype::i8});
  for (const Tensor* tensor : {&updates, &quant_scales}) require_dtype(*tensor, kFloats);
  require_dtype(quant_zero_points, kFloats | Dtypes{Dtype::i32});
  require(reduction == 1, "reduction is {}; it must be 1 (update)", reduction);
  Tensor quantized = plan.temporary(updates.shape, Dtype::i8);
  quantized.name = updates.name;
  divide_to_int8(plan, updates, quant_scales, quant_zero_points, quant_axis, rounding_of(round_mode), quantized);
  InplaceScatterUpdate(plan, self_ref, indices, quantized, axis);
}

ACLNN(InplaceQuantScatter, quant_scatter)(Plan& plan, const InOut& self_ref, const Tensor& indices,
                                          const Tensor& updates, const Tensor& quant_scales,
                                          const Optional& quant_zero_points, int64_t axis, int64_t quant_axis,
                                          int64_t reduction) {
  InplaceQuantScatterV2(plan, self_ref, indices, updates, quant_scales, quant_zero_points, axis, quant_axis, reduction,
                        "rint");
}

ACLNN(FakeQuantPerChannelAffineCachemask, fake_quant_per_channel_affine_cachemask)
(Plan& plan, const Tensor& self, const Tensor& scale, const Tensor& zero_point, int64_t axis, int64_t quant_min,
 int64_t quant_max, const Out& out, const Out& mask) {
  fake_quantize(plan, self, scale, zero_point, axis_of(axis, self, "axis"), true, quant_min, quant_max, out, mask);
}

ACLNN(FakeQuantPerTensorAffineCachemask, fake_quant_per_tensor_affine_cachemask)
(Plan& plan, const Tensor& self, const Tensor& scale, const Tensor& zero_point, float fake_quant_enabled,
 int64_t quant_min, int64_t quant_max, const Out& out, const Out& mask) {
  for (const Tensor* tensor : {&scale, &zero_point}) {
    require(tensor->count() == 1, "{} has the shape {}; it must have one element", tensor->name, tensor->shape);
  }
  fake_quantize(plan, self, scale, zero_point, 0, fake_quant_enabled >= 1, quant_min, quant_max, out, mask);
}

}  // namespace uncanny::ops
