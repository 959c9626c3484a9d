#include "ops/matmul/packed_scales.h"

#include "ops/map.h"
#include "ops/matmul/linear.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kOffsetAt = 37, kOffsetBits = 9, kSignedOutput = int64_t{1} << 46, kDroppedBits = 13;

Tensor combined(Plan& plan, Formula formula, const Tensor& bits, int64_t number) {
  const Tensor result = plan.temporary(bits.shape, Dtype::i64);
  map(plan, formula, Dtype::i64, {bits, Scalar::whole(number)}, result);
  return result;
}

}  // namespace

Tensor scales_in(Tensor packed) {
  packed.dtype = Dtype::f32;
  packed.offset *= 2;
  for (int64_t& stride : packed.strides) stride *= 2;
  return packed;
}

Tensor offsets_in(Plan& plan, Tensor packed) {
  packed.dtype = Dtype::i64;
  const Tensor at_the_top = combined(plan, Formula::shift_left, packed, 64 - kOffsetAt - kOffsetBits);
  return plan.cast(combined(plan, Formula::shift_right, at_the_top, 64 - kOffsetBits), Dtype::f32);
}

ACLNN(TransQuantParamV3, trans_quant_param_v3)(Plan& plan, const Tensor& scale, const Optional& offset,
                                               int64_t round_mode, const Out& out) {
  require(round_mode == 0 || round_mode == 1, "roundMode is {}; it must be 0 or 1", round_mode);
  for (const Tensor* operand : {&scale, &offset}) {
    require_dtype(*operand, {Dtype::f32});
    require_rank(*operand, 1, 2);
  }
  require_dtype(out, kPackedScales);
  const bool has_offset = static_cast<bool>(if_given(offset));
  require_shape(out, has_offset ? broadcast_shape(scale, offset) : scale.shape);

  Tensor bits = scale, packed = out;
  bits.dtype = Dtype::i32;
  packed.dtype = Dtype::i64;
  if (round_mode == 1) {
    const Tensor odd = combined(plan, Formula::bit_and, combined(plan, Formula::shift_right, bits, kDroppedBits), 1);
    map(plan, Formula::add, Dtype::i64, {odd, bits, Scalar::whole(1)}, odd);
    map(plan, Formula::add, Dtype::i64, {odd, Scalar::whole((1 << (kDroppedBits - 1)) - 1), Scalar::whole(1)}, odd);
    bits = odd;
  }
  bits = combined(plan, Formula::bit_and, bits, (int64_t{1} << 32) - (1 << kDroppedBits));
  if (!has_offset) return map(plan, Formula::bit_or, Dtype::i64, {bits, Scalar::whole(kSignedOutput)}, packed);
  const Tensor whole = plan.temporary(offset.shape, Dtype::f32);
  map(plan, Formula::round, Dtype::f32, {offset}, whole);
  map(plan, Formula::clamp, Dtype::f32, {whole, -256, 255}, whole);
  const Tensor field = combined(plan, Formula::bit_and, plan.cast(whole, Dtype::i64), (1 << kOffsetBits) - 1);
  map(plan, Formula::bit_or, Dtype::i64,
      {combined(plan, Formula::bit_or, bits, kSignedOutput), combined(plan, Formula::shift_left, field, kOffsetAt)},
      packed);
}

ACLNN(TransQuantParamV2, trans_quant_param_v2)(Plan& plan, const Tensor& scale, const Optional& offset,
                                               const Out& out) {
  TransQuantParamV3(plan, scale, offset, 0, out);
}

}  // namespace uncanny::ops
