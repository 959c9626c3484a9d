// Quantisation by scales that are found from the data.
#include "ops/declared/matmul/matmul.h"
#include "ops/quant/options.h"

namespace uncanny::ops {
namespace {

// With a scale for each index of the first dimension, or one for all if `count` is 1.
void quantize_slabs(Plan& plan, const Tensor& x, int64_t count, Quantized out, const prim::RowChain& options = {}) {
  const Dims shape = {count, count != 0 ? x.count() / count : 0};
  const Tensor values = quantized_output(plan, out.values, x.shape);
  require_implemented(values.dtype != Dtype::i4 || values.is_contiguous(), "{} of INT4 with the strides {}",
                      values.name, values.strides);
  out.values = plan.contiguous_output(values).restrided(shape, dense_strides(shape));
  add_chain(plan, {.x = plan.reshaped(x, shape), .quantized = out, .options = options});
}

// The smoothing has a number for each row.
void quantize_columns(Plan& plan, const Tensor& x, const Optional& smoothing, Quantized out) {
  require_implemented(out.values.dtype == Dtype::i8, "quantisation of each channel to INT4");
  require_shape(out.values, x.shape);
  out.values = out.values.transposed(-1, -2);
  const Tensor columns = x.transposed(-1, -2);
  quantize_rows(plan, columns, out, along_axis(plan, smoothing, columns, -1));
}

Tensor product_of(Plan& plan, const Tensor& a, const Tensor& b, const Dims& shape) {
  const Tensor product = plan.temporary(shape, a.dtype);
  Matmul(plan, a, b, product, 0);
  return product;
}

}  // namespace

ACLNN(DynamicQuantV3, dynamic_quant_v3)(Plan& plan, const Tensor& x, const Optional& smooth_scales_optional,
                                        const Optional& group_index_optional, int64_t dst_type, bool is_symmetrical,
                                        Text quant_mode, const Out& y_out, const Out& scale_out,
                                        const OptionalOut& offset_out) {
  for (const Tensor* tensor : {&x, &smooth_scales_optional}) require_dtype(*tensor, kFloats);
  require_rank(x, 2, kMostDimensions);
  require_destination(dst_type, y_out);
  require(is_symmetrical || offset_out, "offsetOut is null, but the quantisation is not symmetrical");
  const Quantized out = {y_out, scale_out, is_symmetrical ? Tensor{} : offset_out};
  if (quant_mode == "perchannel") {
    require(!group_index_optional, "groupIndexOptional must be null if quantMode is perchannel");
    return quantize_columns(plan, x, smooth_scales_optional, out);
  }
  const Dims lines = group_index_optional ? Dims{group_index_optional.count()} : Dims{};
  require_shape(smooth_scales_optional, lines + Dims{x.shape[-1]});
  if (quant_mode == "pertoken") return quantize_rows(plan, x, out, smooth_scales_optional, {group_index_optional});
  require(quant_mode == "pertensor", "quantMode is \"{}\"; it must be pertoken, pertensor or perchannel", quant_mode);
  if (!smooth_scales_optional) return quantize_slabs(plan, x, 1, out);
  const Tensor smoothed = plan.temporary(x.shape, Dtype::f32);
  add_chain(plan, {.x = x,
                   .groups = {group_index_optional},
                   .dequantization = {.column_scales = smooth_scales_optional},
                   .result = smoothed});
  quantize_slabs(plan, smoothed, 1, out);
}

ACLNN(DynamicQuantV4, dynamic_quant_v4)(Plan& plan, const Tensor& x, const Optional& smooth_scales_optional,
                                        const Optional& group_index_optional, int64_t dst_type, bool is_symmetrical,
                                        Text quant_mode, float dst_type_max, const Out& y_out, const Out& scale_out,
                                        const OptionalOut& offset_out) {
  require_no_type_maximum(dst_type_max);
  DynamicQuantV3(plan, x, smooth_scales_optional, group_index_optional, dst_type, is_symmetrical, quant_mode, y_out,
                 scale_out, offset_out);
}

ACLNN(DynamicQuantV2, dynamic_quant_v2)(Plan& plan, const Tensor& x, const Optional& smooth_scales_optional,
                                        const Optional& group_index_optional, int64_t dst_type, const Out& y_out,
                                        const Out& scale_out, const OptionalOut& offset_out) {
  DynamicQuantV3(plan, x, smooth_scales_optional, group_index_optional, dst_type, !offset_out, "pertoken", y_out,
                 scale_out, offset_out);
}

ACLNN(DynamicQuant, dynamic_quant)(Plan& plan, const Tensor& x, const Optional& smooth_scales_optional,
                                   const Out& y_out, const Out& scale_out) {
  require_dtype(y_out, kQuantizedDtypes);
  DynamicQuantV2(plan, x, smooth_scales_optional, {}, static_cast<int64_t>(y_out.dtype), y_out, scale_out, {});
}

ACLNN(DynamicBlockQuant, dynamic_block_quant)(Plan& plan, const Tensor& x, double min_scale, Text round_mode_optional,
                                              int64_t dst_type, int64_t row_block_size, int64_t col_block_size,
                                              const Out& y_out, const Out& scale_out) {
  require_dtype(x, kFloats);
  require_rank(x, 2, 3);
  require_dtype(y_out, {dtype_of_code("dstType", dst_type, {Dtype::i8})});
  require(min_scale >= 0, "minScale is {}; it must not be negative", min_scale);
  require(row_block_size > 0 && col_block_size > 0 && col_block_size <= INT32_MAX,
          "rowBlockSize and colBlockSize are {} and {}; each must be 1 to 2^31 - 1", row_block_size, col_block_size);
  require_implemented(row_block_size == 1 && col_block_size % prim::RowChain::kBlockUnit == 0, "a block of {} by {}",
                      row_block_size, col_block_size);
  require_shape(scale_out, x.shape.with(-1, (x.shape[-1] + col_block_size - 1) / col_block_size));
  add_chain(plan, {.x = x,
                   .quantized = {y_out, scale_out},
                   .options = {.rounding = rounding_of(round_mode_optional),
                               .block = col_block_size,
                               .least_scale = static_cast<float>(min_scale)}});
}

ACLNN(DynamicBlockQuantV2, dynamic_block_quant_v2)(Plan& plan, const Tensor& x, double min_scale,
                                                   Text round_mode_optional, int64_t dst_type, int64_t row_block_size,
                                                   int64_t col_block_size, double dst_type_max, const Out& y_out,
                                                   const Out& scale_out) {
  require_no_type_maximum(dst_type_max);
  DynamicBlockQuant(plan, x, min_scale, round_mode_optional, dst_type, row_block_size, col_block_size, y_out,
                    scale_out);
}

ACLNN(FlatQuant, flat_quant)(Plan& plan, const Tensor& x, const Tensor& kronecker_p1, const Tensor& kronecker_p2,
                             double clip_ratio, const Out& out, const Out& quant_scale) {
  require_dtype(x, {Dtype::f16, Dtype::bf16});
  require_rank(x, 3, 3);
  for (const Tensor* tensor : {&kronecker_p1, &kronecker_p2}) require_same_dtype(*tensor, x);
  require_shape(kronecker_p1, {x.shape[1], x.shape[1]});
  require_shape(kronecker_p2, {x.shape[2], x.shape[2]});
  require(clip_ratio > 0 && clip_ratio <= 1, "clipRatio is {}; it must be above 0 and at most 1", clip_ratio);
  require_dtype(out, {Dtype::i4, Dtype::i32});
  const Tensor flattened = product_of(plan, kronecker_p1, product_of(plan, x, kronecker_p2, x.shape), x.shape);
  quantize_slabs(plan, flattened, x.shape[0], {out, quant_scale}, {.clip = static_cast<float>(clip_ratio)});
}

ACLNN(FlatQuantV2, flat_quant_v2)(Plan& plan, const Tensor& x, const Tensor& kronecker_p1, const Tensor& kronecker_p2,
                                  double clip_ratio, double dst_type_max, const Out& out, const Out& quant_scale) {
  require_no_type_maximum(dst_type_max);
  FlatQuant(plan, x, kronecker_p1, kronecker_p2, clip_ratio, out, quant_scale);
}

ACLNN(RotateQuant, rotate_quant)(Plan& plan, const Tensor& x, const Tensor& rotation, const Optional& alpha,
                                 int64_t axis, Text round_mode, int64_t scale_alg, double dst_type_max, bool trans,
                                 const Out& y_out, const Out& scale_out) {
  require_implemented(!alpha, "a rotation with an alpha");
  require_implemented(scale_alg == 0, "a scaleAlg of {}", scale_alg);
  require_implemented(!trans, "a transposed output");
  require_no_type_maximum(dst_type_max);
  require_dtype(x, {Dtype::f16, Dtype::bf16});
  require_same_dtype(rotation, x);
  for (const Tensor* tensor : {&x, &rotation}) require_rank(*tensor, 2, 2);
  require(axis_of(axis, x, "axis") == 1, "axis is {}; it must be the last", axis);
  const int64_t order = rotation.shape[0];
  require(order > 0 && rotation.shape[1] == order && x.shape[1] % order == 0,
          "rotation has the shape {}; it must be square, and divide the rows of x {}", rotation.shape, x.shape);
  const Dims pieces = {x.count() / order, order};
  add_chain(plan, {.x = plan.reshaped(product_of(plan, plan.reshaped(x, pieces), rotation, pieces), x.shape),
                   .quantized = {y_out, scale_out},
                   .options = {.rounding = rounding_of(round_mode)}});
}

}  // namespace uncanny::ops
