// Products of floats and quantised weights.
#include "ops/matmul/batches.h"
#include "ops/matmul/packed_scales.h"

namespace uncanny::ops {

ACLNN(WeightQuantBatchMatmulV2,
      weight_quant_batch_matmul_v2)(Plan& plan, const Tensor& x, const Packed& weight, const Tensor& antiquant_scale,
                                    const Optional& antiquant_offset_optional, const Optional& quant_scale_optional,
                                    const Optional& quant_offset_optional, const Optional& bias_optional,
                                    int antiquant_group_size, const Out& y) {
  constexpr int64_t kGroupUnit = prim::IntegerMatmul::kRunUnit;
  require(quant_scale_optional || !quant_offset_optional, "quantOffsetOptional is given without quantScaleOptional");
  require_dtype(x, {Dtype::f16, Dtype::bf16});
  require_dtype(weight, {Dtype::i8, Dtype::i4, Dtype::i32});
  require_dtype(bias_optional, x.dtype == Dtype::f16 ? Dtypes{Dtype::f16} : Dtypes{Dtype::f32, Dtype::bf16});
  require_dtype(quant_scale_optional, kPackedScales | Dtypes{Dtype::f32});
  require(antiquant_group_size >= 0 && antiquant_group_size % kGroupUnit == 0,
          "antiquantGroupSize is {}; it must be 0 or a multiple of {}", antiquant_group_size, kGroupUnit);
  const int64_t whole = (x.rank() > 0 ? x.shape[-1] / kGroupUnit + 1 : 1) * kGroupUnit;
  const Tensor values = quant_scale_optional ? plan.temporary(y.shape, x.dtype) : y;
  apply_to_batches(plan,
                   {.weights = {},
                    .bias = bias_optional,
                    .weight_scales = antiquant_scale,
                    .weight_offsets = antiquant_offset_optional,
                    .run = antiquant_group_size != 0 ? antiquant_group_size : whole},
                   x, weight, values);
  if (quant_scale_optional) requantize(plan, values, quant_scale_optional, quant_offset_optional, y);
}

// innerPrecise lets the device round more. Here it changes nothing.
ACLNN(WeightQuantBatchMatmulV3,
      weight_quant_batch_matmul_v3)(Plan& plan, const Tensor& x, const Packed& weight, const Tensor& antiquant_scale,
                                    const Optional& antiquant_offset_optional, const Optional& quant_scale_optional,
                                    const Optional& quant_offset_optional, const Optional& bias_optional,
                                    int antiquant_group_size, int inner_precise, const Out& y) {
  require(inner_precise == 0 || inner_precise == 1, "innerPrecise is {}; it must be 0 or 1", inner_precise);
  WeightQuantBatchMatmulV2(plan, x, weight, antiquant_scale, antiquant_offset_optional, quant_scale_optional,
                           quant_offset_optional, bias_optional, antiquant_group_size, y);
}

ACLNN(WeightQuantBatchMatmulNz,
      weight_quant_batch_matmul_nz)(Plan& plan, const Tensor& x, const Packed& weight, const Tensor& antiquant_scale,
                                    const Optional& antiquant_offset_optional, const Optional& quant_scale_optional,
                                    const Optional& quant_offset_optional, const Optional& bias_optional,
                                    int antiquant_group_size, const Out& y) {
  WeightQuantBatchMatmulV2(plan, x, weight, antiquant_scale, antiquant_offset_optional, quant_scale_optional,
                           quant_offset_optional, bias_optional, antiquant_group_size, y);
}

}  // namespace uncanny::ops
