#include "ops/matmul/factors.h"
#include "primitives/matmul.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kGroupUnit = 32;

// An INT32 holds eight INT4, along the contiguous dimension.
Tensor nibbles_of(Tensor words) {
  const int along = words.strides[1] == 1 && (words.shape[1] > 1 || words.strides[0] != 1) ? 1 : 0;
  require(words.strides[along] == 1, "{} is INT32, so its rows or its columns must be contiguous", words.name);
  words.dtype = Dtype::i4;
  words.offset *= 8;
  words.shape[along] *= 8;
  words.strides[1 - along] *= 8;
  return words;
}

Tensor unpacked(Plan& plan, const Tensor& weight) {
  require_implemented(weight.dtype == Dtype::i8, "a weight of {} in FRACTAL_NZ", weight.dtype);
  const Fractals packed(weight);
  const Dims& strips = packed.strips.shape;
  const Tensor lines = plan.reshaped(packed.strips.transposed(0, 1), {strips[1], strips[0] * strips[2]});
  return (packed.is_transposed ? lines.transposed(0, 1) : lines)
      .sliced(0, 0, weight.shape[0])
      .sliced(1, 0, weight.shape[1]);
}

Tensor weight_factor(Plan& plan, const Tensor& weight) {
  if (weight.format == Format::fractal_nz) return unpacked(plan, weight);
  if (weight.dtype == Dtype::i8) return as_factor(plan, weight);
  const Tensor nibbles = weight.dtype == Dtype::i32 ? nibbles_of(weight) : weight;
  const int64_t pitch = nibbles.strides[0] == 1 ? nibbles.strides[1] : nibbles.strides[1] == 1 ? nibbles.strides[0] : 1;
  require(pitch % 2 == 0 && nibbles.offset % 2 == 0,
          "{} is INT4 with the strides {} and the offset {}; its rows or its columns must be contiguous and start on "
          "whole bytes",
          weight.name, weight.strides, weight.offset);
  return nibbles;
}

// One value for the tensor, one for each column, or one for each column of each group.
Tensor per_group(const Tensor& values, int64_t groups, int64_t n, bool has_groups) {
  if (!values) return values;
  if (has_groups) {
    require_shape(values, {groups, n});
    return values;
  }
  require_rank(values, 1, 2);
  if (values.shape == Dims{n, 1}) return values.transposed(0, 1);
  require_broadcasts_to(values, {1, n});
  return values.broadcast_to({1, n});
}

}  // namespace

ACLNN(WeightQuantBatchMatmulV2,
      weight_quant_batch_matmul_v2)(Plan& plan, const Tensor& x, const Packed& weight, const Tensor& antiquant_scale,
                                    const Optional& antiquant_offset_optional, const Optional& quant_scale_optional,
                                    const Optional& quant_offset_optional, const Optional& bias_optional,
                                    int antiquant_group_size, const Out& y) {
  require(quant_scale_optional || !quant_offset_optional, "quantOffsetOptional is given without quantScaleOptional");
  require_implemented(!quant_scale_optional, "a quantised output (quantScaleOptional)");
  require_implemented(antiquant_scale.dtype != Dtype::u64 && antiquant_scale.dtype != Dtype::i64,
                      "an antiquantScale of {}", antiquant_scale.dtype);
  require_implemented(x.rank() <= 2 && weight.rank() <= 2, "a batch of weight-quantised products");
  require_dtype(x, {Dtype::f16, Dtype::bf16});
  require_dtype(weight, {Dtype::i8, Dtype::i4, Dtype::i32});
  for (const Tensor* operand : {&antiquant_scale, &antiquant_offset_optional, &y}) require_same_dtype(*operand, x);
  require_dtype(bias_optional, x.dtype == Dtype::f16 ? Dtypes{Dtype::f16} : Dtypes{Dtype::f32, Dtype::bf16});
  require_rank(x, 2, 2);
  require_rank(weight, 2, 2);
  require(antiquant_group_size >= 0 && antiquant_group_size % kGroupUnit == 0,
          "antiquantGroupSize is {}; it must be 0 or a multiple of {}", antiquant_group_size, kGroupUnit);

  const Tensor factor = weight_factor(plan, weight);
  require_same_k(x, factor);
  const int64_t k = factor.shape[0], n = factor.shape[1];
  require_shape(y, {x.shape[0], n});
  require_broadcasts_to(bias_optional, {1, n});
  const bool has_groups = antiquant_group_size != 0;
  const int64_t group = has_groups ? antiquant_group_size : (k / kGroupUnit + 1) * kGroupUnit;
  const int64_t groups = (k + group - 1) / group;
  plan.add(
      prim::QuantizedMatmul{group},
      {as_factor(plan, x), factor, bias_optional ? bias_optional.broadcast_to(y.shape) : bias_optional,
       per_group(antiquant_scale, groups, n, has_groups), per_group(antiquant_offset_optional, groups, n, has_groups)},
      {y});
}

}  // namespace uncanny::ops
