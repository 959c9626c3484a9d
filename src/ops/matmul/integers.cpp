// Products whose factors are both quantised.
#include "ops/declared/math/reduce.h"
#include "ops/matmul/batches.h"
#include "ops/quant/options.h"

namespace uncanny::ops {
namespace {

Tensor turned(const Tensor& matrices, bool transposes) {
  require_rank(matrices, 2, 6);
  return transposes ? matrices.transposed(-1, -2) : matrices;
}

void require_absent(std::initializer_list<const Tensor*> reserved) {
  for (const Tensor* operand : reserved) require_implemented(!if_given(*operand), "{}", operand->name);
}

// groupSize has 16 bits for each of M, N and K, with K's lowest.
int64_t run_in(int64_t group_size) {
  require(group_size >= 0, "groupSize is {}; it must not be negative", group_size);
  require_implemented((group_size >> 32) <= 1 && (group_size >> 16 & 0xffff) <= 1,
                      "a scale for each block (groupSize)");
  return group_size & 0xffff;
}

// x is quantised first: by the rows' own scales, unless `x_scale` gives them or one for all.
void quantize_and_multiply(Plan& plan, const Tensor& x, const Tensor& weight, const Tensor& weight_scale,
                           const Optional& bias, const Optional& x_scale, const Optional& x_offset,
                           const Optional& smoothing, Text mode, bool transposes, const RowEnds& groups,
                           const Tensor& out) {
  require(mode == "pertoken" || mode == "pertensor", "xQuantMode is {:?}; it must be \"pertoken\" or \"pertensor\"",
          mode);
  require(mode == "pertoken" || x_scale, "xQuantMode is \"pertensor\", but xScaleOptional is null");
  require_absent({&x_offset});
  require_dtype(x, {Dtype::f16, Dtype::bf16});
  require_dtype(weight, {Dtype::i8});
  require_rank(x, 2, 2);
  require_same_dtype(out, x);
  const Tensor values = plan.temporary(x.shape, Dtype::i8);
  const Tensor scales = x_scale ? plan.cast(x_scale, Dtype::f32) : plan.temporary({x.shape[0]}, Dtype::f32);
  if (x_scale) {
    require_broadcasts_to(x_scale, {x.shape[0]});
    add_chain(plan, {.x = x,
                     .dequantization = {.column_scales = smoothing},
                     .factors = plan.reshaped(scales, {scales.count(), 1}),
                     .quantized = {values},
                     .options = {.divides = true}});
  } else {
    quantize_rows(plan, x, {values, scales}, smoothing);
  }
  const Linear linear = {.weights = Weights::of(plan, turned(weight, transposes), values),
                         .bias = bias,
                         .scales = weight_scale,
                         .row_scales = scales};
  if (groups.ends) require_shape(groups.ends, {linear.weights.groups()});
  linear.apply(plan, values, out, groups);
}

}  // namespace

// x2Offset is the weights' zero points if K is cut into runs, and otherwise the offset of an INT8 output.
ACLNN(QuantMatmulV5, quant_matmul_v5)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& x1_scale,
                                      const Tensor& x2_scale, const Optional& y_scale, const Optional& x1_offset,
                                      const Optional& x2_offset, const Optional& y_offset, const Optional& bias,
                                      bool transpose_x1, bool transpose_x2, int64_t group_size, const Out& out) {
  require_dtype(x1, kQuantizedDtypes);
  require_absent({&y_scale, &x1_offset});
  const int64_t run = run_in(group_size);
  const bool has_runs = run != 0 || (x2_scale.rank() == 2 && x2_scale.shape[0] > 1 && x2.rank() == 2);
  apply_to_batches(plan,
                   {.weights = {},
                    .bias = if_given(bias),
                    .scales = x2_scale,
                    .row_scales = if_given(x1_scale),
                    .zero_points = has_runs ? if_given(x2_offset) : Tensor{},
                    .compensation = if_given(y_offset),
                    .output_offsets = has_runs ? Tensor{} : if_given(x2_offset),
                    .run = run},
                   turned(x1, transpose_x1), turned(x2, transpose_x2), out);
}

ACLNN(QuantMatmulWeightNz,
      quant_matmul_weight_nz)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& x1_scale,
                              const Tensor& x2_scale, const Optional& y_scale, const Optional& x1_offset,
                              const Optional& x2_offset, const Optional& y_offset, const Optional& bias,
                              bool transpose_x1, bool transpose_x2, int64_t group_size, const Out& out) {
  QuantMatmulV5(plan, x1, x2, x1_scale, x2_scale, y_scale, x1_offset, x2_offset, y_offset, bias, transpose_x1,
                transpose_x2, group_size, out);
}

ACLNN(QuantMatmulV4, quant_matmul_v4)(Plan& plan, const Tensor& x1, const Packed& x2, const Tensor& scale,
                                      const Optional& offset, const Optional& pertoken_scale_optional,
                                      const Optional& bias, bool transpose_x1, bool transpose_x2, const Out& out) {
  QuantMatmulV5(plan, x1, x2, pertoken_scale_optional, scale, {}, {}, offset, {}, bias, transpose_x1, transpose_x2, 0,
                out);
}

ACLNN(QuantMatmulV3, quant_matmul_v3)(Plan& plan, const Tensor& x1, const Packed& x2, const Tensor& scale,
                                      const Optional& offset, const Optional& bias, bool transpose_x1,
                                      bool transpose_x2, const Out& out) {
  QuantMatmulV4(plan, x1, x2, scale, offset, {}, bias, transpose_x1, transpose_x2, out);
}

ACLNN(FusedQuantMatmul, fused_quant_matmul)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& x1_scale,
                                            const Tensor& x2_scale, const Optional& y_scale_optional,
                                            const Optional& x1_offset_optional, const Optional& x2_offset_optional,
                                            const Optional& y_offset_optional, const Optional& bias_optional,
                                            const Optional& x3_optional, Text fused_op_type,
                                            int64_t group_size_optional, const Out& out) {
  require(fused_op_type == "gelu_erf" || fused_op_type == "gelu_tanh",
          "fusedOpType is {:?}; it must be \"gelu_erf\" or \"gelu_tanh\"", fused_op_type);
  require_absent({&x3_optional});
  require_dtype(out, {Dtype::f16, Dtype::bf16});
  Tensor values = plan.temporary(out.shape, Dtype::f32);
  values.name = out.name;
  QuantMatmulV5(plan, x1, x2, x1_scale, x2_scale, y_scale_optional, x1_offset_optional, x2_offset_optional,
                y_offset_optional, bias_optional, false, false, group_size_optional, values);
  activate(plan, fused_op_type == "gelu_erf" ? Activation::gelu : Activation::tanh_gelu, values, out);
}

ACLNN(FusedQuantMatmulWeightNz,
      fused_quant_matmul_weight_nz)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& x1_scale,
                                    const Tensor& x2_scale, const Optional& y_scale_optional,
                                    const Optional& x1_offset_optional, const Optional& x2_offset_optional,
                                    const Optional& y_offset_optional, const Optional& bias_optional,
                                    const Optional& x3_optional, Text fused_op_type, int64_t group_size_optional,
                                    const Out& out) {
  FusedQuantMatmul(plan, x1, x2, x1_scale, x2_scale, y_scale_optional, x1_offset_optional, x2_offset_optional,
                   y_offset_optional, bias_optional, x3_optional, fused_op_type, group_size_optional, out);
}

ACLNN(QuantMatmulReduceSumWeightNz,
      quant_matmul_reduce_sum_weight_nz)(Plan& plan, const Tensor& x1, const Packed& x2, const Optional& x1_scale,
                                         const Tensor& x2_scale, const Optional& y_scale, const Optional& x1_offset,
                                         const Optional& x2_offset, const Optional& y_offset, const Optional& bias,
                                         bool transpose_x1, bool transpose_x2, int64_t group_size, Ints dims,
                                         bool keep_dims, const Out& out) {
  require(dims.size() == 1 && dims[0] == 0, "dims is {}; it must be [0]", dims);
  require_rank(x1, 3, 3);
  require_rank(out, 2 + keep_dims, 2 + keep_dims);
  require_dtype(out, {Dtype::f16, Dtype::bf16});
  const Tensor terms = plan.temporary(x1.shape.first(1) + out.shape.last(2), Dtype::f32);
  QuantMatmulV5(plan, x1, x2, x1_scale, x2_scale, y_scale, x1_offset, x2_offset, y_offset, bias, transpose_x1,
                transpose_x2, group_size, terms);
  const Tensor sums = plan.contiguous_output(out, Dtype::f32);
  ReduceSum(plan, terms, dims, keep_dims, Dtype::f32, sums);
}

ACLNN(QuantMatmulDequant, quant_matmul_dequant)(Plan& plan, const Tensor& x, const Packed& weight,
                                                const Tensor& weight_scale, const Optional& bias_optional,
                                                const Optional& x_scale_optional, const Optional& x_offset_optional,
                                                const Optional& smooth_scale_optional, Text x_quant_mode,
                                                bool transpose_weight, const Out& out) {
  quantize_and_multiply(plan, x, weight, weight_scale, bias_optional, x_scale_optional, x_offset_optional,
                        smooth_scale_optional, x_quant_mode, transpose_weight, {}, out);
}

ACLNN(QuantGroupedMatmulDequant,
      quant_grouped_matmul_dequant)(Plan& plan, const Tensor& x, const Packed& weight, const Tensor& weight_scale,
                                    const Tensor& group_list, const Optional& bias_optional,
                                    const Optional& x_scale_optional, const Optional& x_offset_optional,
                                    const Optional& smooth_scale_optional, Text x_quant_mode, bool transpose_weight,
                                    const Out& out) {
  quantize_and_multiply(plan, x, weight, weight_scale, bias_optional, x_scale_optional, x_offset_optional,
                        smooth_scale_optional, x_quant_mode, transpose_weight, {ends_of_groups(plan, group_list, 0)},
                        out);
}

ACLNN(QuantGroupedMatmulDequantWeightNZ,
      quant_grouped_matmul_dequant_weight_nz)(Plan& plan, const Tensor& x, const Packed& weight,
                                              const Tensor& weight_scale, const Tensor& group_list,
                                              const Optional& bias_optional, const Optional& x_scale_optional,
                                              const Optional& x_offset_optional, const Optional& smooth_scale_optional,
                                              Text x_quant_mode, bool transpose_weight, const Out& out) {
  QuantGroupedMatmulDequant(plan, x, weight, weight_scale, group_list, bias_optional, x_scale_optional,
                            x_offset_optional, smooth_scale_optional, x_quant_mode, transpose_weight, out);
}

}  // namespace uncanny::ops
