// Activations joined with the dequantisation before them and the quantisation after.
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/nn/activations.h"
#include "ops/quant/options.h"
#include "ops/recut.h"

namespace uncanny::ops {
namespace {

using Activation = prim::RowChain::Activation;

Swiglu::Gate half_of(bool is_left) { return is_left ? Swiglu::Gate::first_half : Swiglu::Gate::second_half; }

Swiglu clipped(Swiglu::Gate gate, double limit, double alpha, double bias) {
  require(limit >= 0, "the limit is {}; it must not be negative", limit);
  return {gate, static_cast<float>(limit), static_cast<float>(alpha), static_cast<float>(bias)};
}

// Beside groups, a table of one dimension may have a number for each group.
Tensor table_for(const Optional& table, const Optional& group_index) {
  require_dtype(table, kFloats);
  return group_index && table.rank() == 1 && table.count() == group_index.count() ? table.unsqueezed(1) : table;
}

// A static quantisation finds no scales, and gives zeros for them.
Quantized output_of(Plan& plan, bool finds_scales, const Tensor& y, const OptionalOut& scale) {
  if (finds_scales) {
    uncanny::require(static_cast<bool>(scale), Status::op_null_parameter, "{} is null", scale.name);
    return {y, scale};
  }
  require_dtype(scale, {Dtype::f32});
  fill(plan, scale, 0);
  return {y};
}

}  // namespace

ACLNN(SwiGluQuantV2, swi_glu_quant_v2)(Plan& plan, const Tensor& x, const Optional& smooth_scales_optional,
                                       const Optional& offsets_optional, const Optional& group_index_optional,
                                       bool activate_left, Text quant_mode_optional, int64_t group_list_type,
                                       int64_t dst_type, const Out& y_out, const Out& scale_out) {
  require_dtype(x, kFloats);
  require_rank(x, 2, kMostDimensions);
  require(group_list_type == 0 || group_list_type == 1, "groupListType is {}; it must be 0 (ends) or 1 (counts)",
          group_list_type);
  const bool is_int4 = dtype_of_code("dstType", dst_type, {Dtype::i8, Dtype::i4}) == Dtype::i4;
  require_dtype(y_out, is_int4 ? kQuantizedDtypes : Dtypes{Dtype::i8});
  require_rank(y_out, x.rank(), x.rank());
  // torch_npu holds these INT4 in INT8.
  const Tensor y = is_int4 && y_out.dtype == Dtype::i8 ? recut(plan.contiguous_output(y_out), -1, Dtype::i4) : y_out;
  const bool finds_scales = is_dynamic(quant_mode_optional);
  add_chain(plan,
            {.x = x,
             .groups = {group_index_optional, group_list_type == 0 ? RowGroups::Kind::ends : RowGroups::Kind::counts},
             .factors = table_for(smooth_scales_optional, group_index_optional),
             .offsets = finds_scales ? Tensor{} : table_for(offsets_optional, group_index_optional),
             .quantized = output_of(plan, finds_scales, y, scale_out),
             .options = {.activation = Activation::swiglu, .swiglu = {half_of(activate_left)}}});
  // This operator alone gives what it multiplied by.
  if (finds_scales) map(plan, Formula::divide, Dtype::f32, {1, scale_out}, scale_out);
}

ACLNN(SwiGluQuant, swi_glu_quant)(Plan& plan, const Tensor& x, const Optional& smooth_scales_optional,
                                  const Optional& offsets_optional, const Optional& group_index_optional,
                                  bool activate_left, Text quant_mode_optional, const Out& y_out,
                                  const Out& scale_out) {
  SwiGluQuantV2(plan, x, smooth_scales_optional, offsets_optional, group_index_optional, activate_left,
                quant_mode_optional, 0, static_cast<int64_t>(Dtype::i8), y_out, scale_out);
}

ACLNN(DequantSwigluQuantV2, dequant_swiglu_quant_v2)
(Plan& plan, const Tensor& x, const Optional& weight_scale_optional, const Optional& activation_scale_optional,
 const Optional& bias_optional, const Optional& quant_scale_optional, const Optional& quant_offset_optional,
 const Optional& group_index_optional, bool activate_left, Text quant_mode_optional, int64_t dst_type,
 Text round_mode_optional, int64_t activate_dim, int64_t swiglu_mode, double clamp_limit, double glu_alpha,
 double glu_bias, const Out& y_out, const Out& scale_out) {
  require_dtype(x, kFloats | Dtypes{Dtype::i32});
  require_rank(x, 2, kMostDimensions);
  require_dtype(y_out, {dtype_of_code("dstType", dst_type, {Dtype::i8})});
  require_implemented(axis_of(activate_dim, x, "activateDim") == x.rank() - 1, "an activateDim other than the last");
  require(swiglu_mode >= 0 && swiglu_mode <= 2, "swigluMode is {}; it must be 0, 1 or 2", swiglu_mode);
  const bool is_whole = x.dtype == Dtype::i32, finds_scales = is_dynamic(quant_mode_optional);
  require(is_whole || (!activation_scale_optional && !bias_optional),
          "x is {}, so activationScaleOptional and biasOptional must be null", x.dtype);
  const Swiglu::Gate gate = swiglu_mode == 1 ? Swiglu::Gate::even_columns : half_of(activate_left);
  add_chain(plan,
            {.x = x,
             .groups = {group_index_optional, RowGroups::Kind::counts},
             .dequantization = Dequantization::of_product(is_whole ? weight_scale_optional : Tensor{},
                                                          activation_scale_optional, bias_optional),
             .factors = table_for(quant_scale_optional, group_index_optional),
             .offsets = finds_scales ? Tensor{} : table_for(quant_offset_optional, group_index_optional),
             .quantized = output_of(plan, finds_scales, y_out, scale_out),
             .options = {.activation = Activation::swiglu,
                         .swiglu = swiglu_mode == 0 ? Swiglu{gate} : clipped(gate, clamp_limit, glu_alpha, glu_bias),
                         .divides = !finds_scales,
                         .rounding = rounding_of(round_mode_optional)}});
}

ACLNN(DequantSwigluQuant, dequant_swiglu_quant)
(Plan& plan, const Tensor& x, const Optional& weight_scale_optional, const Optional& activation_scale_optional,
 const Optional& bias_optional, const Optional& quant_scale_optional, const Optional& quant_offset_optional,
 const Optional& group_index_optional, bool activate_left, Text quant_mode_optional, const Out& y_out,
 const Out& scale_out) {
  DequantSwigluQuantV2(plan, x, weight_scale_optional, activation_scale_optional, bias_optional, quant_scale_optional,
                       quant_offset_optional, group_index_optional, activate_left, quant_mode_optional,
                       static_cast<int64_t>(Dtype::i8), "rint", -1, 0, 0, 0, 0, y_out, scale_out);
}

// A row is all the dimensions from `dim` on. Only the sum of the groups' lengths matters.
ACLNN(ClippedSwiglu, clipped_swiglu)(Plan& plan, const Tensor& x, const Optional& group_index_optional, int64_t dim,
                                     double alpha, double limit, double bias, bool interleaved, const Out& out) {
  halves_of(x, dim, out);
  const int axis = axis_of(dim, x);
  const int64_t rows = x.shape.first(axis).product(), width = out.shape.last(x.rank() - axis).product();
  Tensor end;
  if (group_index_optional) {
    require_dtype(group_index_optional, kIndices);
    require_rank(group_index_optional, 1, 1);
    end = plan.temporary({1}, Dtype::i64);
    end.name = "the sum of groupIndexOptional";
    ReduceSum(plan, group_index_optional, Dims{0}, true, Dtype::i64, end);
    map(plan, Formula::minimum, Dtype::i64, {end, Scalar::whole(rows)}, end);
  }
  const Swiglu::Gate gate = interleaved ? Swiglu::Gate::even_columns : Swiglu::Gate::first_half;
  add_chain(plan, {.x = plan.reshaped(x, {rows, 2 * width}),
                   .groups = {end},
                   .result = plan.contiguous_output(out).restrided({rows, width}, {width, 1}),
                   .options = {.activation = Activation::swiglu, .swiglu = clipped(gate, limit, alpha, bias)}});
}

ACLNN(GeluQuant, gelu_quant)(Plan& plan, const Tensor& self, const Optional& input_scale_optional,
                             const Optional& input_offset_optional, Text approximate, Text quant_mode, Text round_mode,
                             int64_t dst_type, const Out& y, const OptionalOut& out_scale_optional) {
  for (const Tensor* tensor : {&self, &input_scale_optional, &input_offset_optional}) require_dtype(*tensor, kFloats);
  require_dtype(y, {dtype_of_code("dstType", dst_type, {Dtype::i8})});
  const bool finds_scales = is_dynamic(quant_mode);
  require(finds_scales || input_scale_optional, "inputScaleOptional is null, but quantMode is static");
  add_chain(plan, {.x = self,
                   .factors = along_axis(plan, input_scale_optional, self, -1),
                   .offsets = finds_scales ? Tensor{} : along_axis(plan, input_offset_optional, self, -1),
                   .quantized = output_of(plan, finds_scales, y, out_scale_optional),
                   .options = {.activation = is_tanh_gelu(approximate) ? Activation::tanh_gelu : Activation::gelu,
                               .rounding = rounding_of(round_mode)}});
}

}  // namespace uncanny::ops
