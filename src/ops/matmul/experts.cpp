// The experts' products of a mixture, with the steps that follow them.
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/matmul/linear.h"
#include "ops/moe/rows.h"
#include "ops/quant/rows.h"

namespace uncanny::ops {
namespace {

struct Experts {
  Tensors weights, scales, compensations;
  Tensor bias = {};
};

// In FLOAT. Rows after the last group are 0.
Tensor products_of(Plan& plan, const Tensor& x, const Optional& row_scales, const Experts& experts,
                   const Tensor& ends) {
  const size_t count = experts.weights.size();
  require(count != 0 && experts.scales.size() == count, "there are {} tensors of weights and {} of their scales", count,
          experts.scales.size());
  require_dtype(x, {Dtype::i8, Dtype::i4, Dtype::i32});
  require_rank(x, 2, 2);
  Tensor products;
  for (size_t i = 0; i < count; ++i) {
    uncanny::require(static_cast<bool>(experts.weights[i]), Status::op_null_parameter,
                     "a tensor of the weights is null");
    const Linear linear = {.weights = Weights::of_experts(plan, experts.weights[i], x),
                           .bias = experts.bias,
                           .scales = experts.scales[i],
                           .row_scales = row_scales,
                           .compensation = if_given(experts.compensations, i)};
    require(count == 1 || linear.weights.groups() == 1, "each tensor of a list of weights must be one expert's");
    require_shape(ends, {count > 1 ? static_cast<int64_t>(count) : linear.weights.groups()});
    if (i == 0) products = plan.temporary({x.shape[0], linear.weights.n}, Dtype::f32);
    linear.apply(plan, x, products, {ends, static_cast<int64_t>(i)});
  }
  return products;
}

// With INT4 weights, what these operators call a bias is the compensation.
Experts experts_of(const Tensor& weight, const Tensor& scale, const Tensor& bias) {
  if (weight.dtype == Dtype::i8) return {{&weight, 1}, {&scale, 1}, {}, if_given(bias)};
  return {{&weight, 1}, {&scale, 1}, {&bias, 1}};
}

void activate_and_quantize(Plan& plan, const Tensor& products, const Optional& smoothing, const Tensor& ends,
                           const Quantized& out) {
  const bool has_one_for_each = smoothing && smoothing.rank() == 1;
  quantize_swiglu(plan, products, {}, {}, out, has_one_for_each ? smoothing.unsqueezed(1) : smoothing, {ends});
}

// One tensor of [adapters, layers, n, k] gives a layer's [adapters, k, n].
Weights adapters_of(Plan& plan, const Tensor& weight, int64_t layer, const Tensor& x) {
  require_rank(weight, 4, 4);
  require(layer >= 0 && layer < weight.shape[1], "layerIdx is {}, but {} has {} layers", layer, weight.name,
          weight.shape[1]);
  return Weights::of(plan, weight.selected(1, layer).transposed(1, 2), x);
}

}  // namespace

// The scales' shapes and dtypes say all that dequantMode and dequantDtype do.
ACLNN(GroupedMatmulSwigluQuantV2,
      grouped_matmul_swiglu_quant_v2)(Plan& plan, const Tensor& x, PackedTensors weight, Tensors weight_scale,
                                      OptionalTensors weight_assist_matrix, const Optional& bias, const Tensor& x_scale,
                                      const Optional& smooth_scale, const Tensor& group_list, int64_t dequant_mode,
                                      int64_t /*dequant_dtype*/, int64_t quant_mode, int64_t group_list_type,
                                      OptionalInts /*tuning_config_optional*/, const Out& output,
                                      const Out& output_scale) {
  require_implemented((dequant_mode == 0 || dequant_mode == 1) && quant_mode == 0,
                      "a dequantMode of {} with a quantMode of {}", dequant_mode, quant_mode);
  const Tensor ends = ends_of_groups(plan, group_list, group_list_type);
  const Tensor products =
      products_of(plan, x, x_scale, {weight, weight_scale, weight_assist_matrix, if_given(bias)}, ends);
  activate_and_quantize(plan, products, if_given(smooth_scale), ends, {output, output_scale});
}

ACLNN(GroupedMatmulSwigluQuantWeightNzV2, grouped_matmul_swiglu_quant_weight_nz_v2)(
    Plan& plan, const Tensor& x, PackedTensors weight, Tensors weight_scale, OptionalTensors weight_assist_matrix,
    const Optional& bias, const Tensor& x_scale, const Optional& smooth_scale, const Tensor& group_list,
    int64_t dequant_mode, int64_t dequant_dtype, int64_t quant_mode, int64_t group_list_type,
    OptionalInts tuning_config_optional, const Out& output, const Out& output_scale) {
  GroupedMatmulSwigluQuantV2(plan, x, weight, weight_scale, weight_assist_matrix, bias, x_scale, smooth_scale,
                             group_list, dequant_mode, dequant_dtype, quant_mode, group_list_type,
                             tuning_config_optional, output, output_scale);
}

// The quantisation is symmetric, so its offsets are 0.
ACLNN(GroupedMatmulSwigluQuant,
      grouped_matmul_swiglu_quant)(Plan& plan, const Tensor& x, const Packed& weight, const Optional& bias,
                                   const Optional& offset, const Tensor& weight_scale, const Tensor& x_scale,
                                   const Tensor& group_list, const Out& output, const Out& output_scale,
                                   const OptionalOut& output_offset) {
  require_implemented(!if_given(offset), "an offset");
  const Tensor ends = ends_of_groups(plan, group_list, 0);
  activate_and_quantize(plan, products_of(plan, x, x_scale, experts_of(weight, weight_scale, bias), ends), {}, ends,
                        {output, output_scale});
  if (output_offset) fill(plan, output_offset, 0);
}

ACLNN(GroupedMatmulSwigluQuantWeightNZ,
      grouped_matmul_swiglu_quant_weight_nz)(Plan& plan, const Tensor& x, const Packed& weight, const Optional& bias,
                                             const Optional& offset, const Tensor& weight_scale, const Tensor& x_scale,
                                             const Tensor& group_list, const Out& output, const Out& output_scale,
                                             const OptionalOut& output_offset) {
  GroupedMatmulSwigluQuant(plan, x, weight, bias, offset, weight_scale, x_scale, group_list, output, output_scale,
                           output_offset);
}

ACLNN(GroupedMatmulFinalizeRoutingV2, grouped_matmul_finalize_routing_v2)(
    Plan& plan, const Tensor& x1, const Packed& x2, const Tensor& scale_optional, const Optional& bias_optional,
    const Optional& offset_optional, const Optional& antiquant_scale_optional,
    const Optional& antiquant_offset_optional, const Optional& pertoken_scale_optional,
    const Tensor& group_list_optional, const Optional& shared_input_optional, const Optional& logit_optional,
    const Tensor& row_index_optional, int64_t dtype, float shared_input_weight, int64_t shared_input_offset,
    bool transpose_x1, bool transpose_x2, int64_t group_list_type, const Out& out) {
  for (const Tensor* reserved : {&offset_optional, &antiquant_scale_optional, &antiquant_offset_optional})
    require_implemented(!if_given(*reserved), "{}", reserved->name);
  require(dtype == 0 && !transpose_x1, "dtype must be 0, and transposeX1 false");
  require_rank(x2, 3, transpose_x2 ? 3 : 5);
  const Tensor weight = transpose_x2 ? x2.transposed(1, 2) : x2, logits = if_given(logit_optional);
  const Tensor rows =
      products_of(plan, x1, if_given(pertoken_scale_optional), experts_of(weight, scale_optional, bias_optional),
                  ends_of_groups(plan, group_list_optional, group_list_type));
  require_dtype(out, {Dtype::f32});
  require_rank(out, 2, 2);
  require_shape(out, {out.shape[0], rows.shape[1]});
  require_dtype(logits, kFloats);
  require_dtype(row_index_optional, kIndices);
  for (const Tensor* line : {&logits, &row_index_optional}) require_shape(*line, {rows.shape[0]});
  Tensor skip;
  if (const Tensor shared = if_given(shared_input_optional)) {
    require_dtype(shared, kFloats);
    require_rank(shared, 2, 2);
    require(shared.shape[1] == out.shape[1] && shared_input_offset >= 0 &&
                shared_input_offset <= out.shape[0] - shared.shape[0],
            "{} of shape {} does not lie within out of shape {} from row {}", shared.name, shared.shape, out.shape,
            shared_input_offset);
    skip = plan.temporary(out.shape, Dtype::f32);
    fill(plan, skip, 0);
    map(plan, Formula::multiply, Dtype::f32, {shared, shared_input_weight},
        skip.sliced(0, shared_input_offset, shared.shape[0]));
  }
  add_rows_to_tokens(plan, rows, row_index_optional, logits, skip, out);
}

ACLNN(GroupedMatmulFinalizeRoutingV3, grouped_matmul_finalize_routing_v3)(
    Plan& plan, const Tensor& x1, const Packed& x2, const Tensor& scale_optional, const Optional& bias_optional,
    const Optional& offset_optional, const Optional& antiquant_scale_optional,
    const Optional& antiquant_offset_optional, const Optional& pertoken_scale_optional,
    const Tensor& group_list_optional, const Optional& shared_input_optional, const Optional& logit_optional,
    const Tensor& row_index_optional, int64_t dtype, float shared_input_weight, int64_t shared_input_offset,
    bool transpose_x1, bool transpose_x2, int64_t group_list_type, OptionalInts /*tuning_config_optional*/,
    const Out& out) {
  GroupedMatmulFinalizeRoutingV2(plan, x1, x2, scale_optional, bias_optional, offset_optional, antiquant_scale_optional,
                                 antiquant_offset_optional, pertoken_scale_optional, group_list_optional,
                                 shared_input_optional, logit_optional, row_index_optional, dtype, shared_input_weight,
                                 shared_input_offset, transpose_x1, transpose_x2, group_list_type, out);
}

ACLNN(GroupedMatmulFinalizeRoutingWeightNzV2, grouped_matmul_finalize_routing_weight_nz_v2)(
    Plan& plan, const Tensor& x1, const Packed& x2, const Tensor& scale, const Optional& bias,
    const Optional& offset_optional, const Optional& antiquant_scale_optional,
    const Optional& antiquant_offset_optional, const Optional& pertoken_scale_optional, const Tensor& group_list,
    const Optional& shared_input, const Optional& logit, const Tensor& row_index, int64_t dtype,
    float shared_input_weight, int64_t shared_input_offset, bool transpose_x1, bool transpose_x2,
    int64_t group_list_type, OptionalInts /*tuning_config_optional*/, const Out& out) {
  GroupedMatmulFinalizeRoutingV2(plan, x1, x2, scale, bias, offset_optional, antiquant_scale_optional,
                                 antiquant_offset_optional, pertoken_scale_optional, group_list, shared_input, logit,
                                 row_index, dtype, shared_input_weight, shared_input_offset, transpose_x1, transpose_x2,
                                 group_list_type, out);
}

ACLNN(GroupedMatmulFinalizeRoutingWeightNz, grouped_matmul_finalize_routing_weight_nz)(
    Plan& plan, const Tensor& x1, const Packed& x2, const Tensor& scale, const Optional& bias,
    const Optional& pertoken_scale_optional, const Tensor& group_list, const Optional& shared_input,
    const Optional& logit, const Tensor& row_index, int64_t dtype, float shared_input_weight,
    int64_t shared_input_offset, bool transpose_x1, bool transpose_x2, int64_t group_list_type, const Out& out) {
  GroupedMatmulFinalizeRoutingV2(plan, x1, x2, scale, bias, {}, {}, {}, pertoken_scale_optional, group_list,
                                 shared_input, logit, row_index, dtype, shared_input_weight, shared_input_offset,
                                 transpose_x1, transpose_x2, group_list_type, out);
}

// Each row has an adapter, or none if its index is negative. The rows are sorted, so that each adapter is read once.
ACLNN(AddLora, add_lora)(Plan& plan, const Tensor& y, const Tensor& x, const Tensor& weight_b, const Tensor& indices,
                         const Optional& weight_a_optional, int64_t layer_idx, double scale, int64_t y_offset,
                         int64_t y_slice_size, const Out& out) {
  require_alike(y, {Dtype::f16, Dtype::bf16}, out);
  require_same_dtype(x, y);
  for (const Tensor* matrix : {&y, &x}) require_rank(*matrix, 2, 2);
  require_rank(weight_b, 4, 4);
  require_dtype(indices, kIndices);
  const int64_t m = y.shape[0], width = y_slice_size == -1 ? y.shape[1] : y_slice_size;
  require_shape(indices, {m});
  require_shape(x, {m, x.shape[1]});
  require(width == weight_b.shape[2] && y_offset >= 0 && y_offset <= y.shape[1] - width,
          "weightB gives {} columns, which are not the {} from {} on of y's {}", weight_b.shape[2], width, y_offset,
          y.shape[1]);
  require(weight_b.shape[0] >= 1 && weight_b.shape[0] <= INT32_MAX, "weightB has {} adapters", weight_b.shape[0]);

  const Tensor places = plan.temporary({m, 1}, Dtype::i32), ends = plan.temporary(weight_b.shape.first(1), Dtype::i64);
  sort_by_expert(plan, {.experts = static_cast<int32_t>(weight_b.shape[0])}, indices, {.places = places, .ends = ends});
  Tensor rows = plan.temporary(x.shape, x.dtype);
  rows.name = x.name;
  spread_rows(plan, x, places, rows);
  for (const Tensor* weight : {&weight_a_optional, &weight_b}) {
    if (!*weight) continue;
    const Linear linear = {adapters_of(plan, *weight, layer_idx, rows)};
    require_shape(*weight, weight_b.shape.first(2) + weight->shape.last(2));
    const Tensor products = plan.temporary({m, linear.weights.n}, x.dtype);
    linear.apply(plan, std::exchange(rows, products), products, {ends});
  }
  const Tensor factor = plan.temporary({1, 1}, Dtype::f32), sums = plan.temporary({m, width}, y.dtype);
  fill(plan, factor, scale);
  combine_rows(plan, {rows, places, factor.broadcast_to({m, 1}), y.sliced(1, y_offset, width)}, sums);
  if (width != y.shape[1]) plan.copy(y, out);
  plan.copy(sums, out.sliced(1, y_offset, width));
}

}  // namespace uncanny::ops
