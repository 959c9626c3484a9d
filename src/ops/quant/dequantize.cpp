#include "ops/declared/nn/convolution.h"
#include "ops/expression.h"
#include "ops/quant/options.h"

namespace uncanny::ops {

ACLNN(AscendAntiQuant, ascend_anti_quant)(Plan& plan, const Tensor& x, const Tensor& scale, const Optional& offset,
                                          int64_t dst_type, bool sqrt_mode, const Out& y) {
  for (const Tensor* tensor : {&scale, &offset}) require_dtype(*tensor, kFloats);
  require_dtype(y, {dtype_of_code("dstType", dst_type, kFloats)});
  const Tensor values = quantized_input(plan, x);
  require_shape(y, values.shape);
  const Expression factors(plan, along_axis(plan, scale, values, -1));
  add_elementwise_chain(plan, {.x = values,
                               .dequantization = {.shifts = along_axis(plan, offset, values, -1),
                                                  .column_scales = (sqrt_mode ? factors * factors : factors).tensor()},
                               .result = y});
}

ACLNN(DequantBias, dequant_bias)(Plan& plan, const Tensor& x, const Tensor& weight_scale,
                                 const Optional& activate_scale_optional, const Optional& bias_optional,
                                 int64_t output_dtype, const Out& out) {
  require_dtype(x, {Dtype::i32});
  require_rank(x, 2, 2);
  require_dtype(weight_scale, kFloats);
  for (const Tensor* tensor : {&weight_scale, &bias_optional}) require_shape(*tensor, {x.shape[1]});
  require_dtype(out, {dtype_of_code("outputDtype", output_dtype, {Dtype::f16, Dtype::bf16})});
  add_chain(plan, {.x = x,
                   .dequantization = Dequantization::of_product(weight_scale, activate_scale_optional, bias_optional),
                   .result = out});
}

// The sums are made in float, and rounding does not arise.
ACLNN(QuantConvolution, quant_convolution)(Plan& plan, const Tensor& input, const Tensor& weight, const Optional& bias,
                                           const Tensor& scale, const Optional& offset, Ints stride, Ints padding,
                                           Ints dilation, bool transposed, OptionalInts /*output_padding*/,
                                           int64_t groups, int32_t offsetx, Text /*round_mode*/, const Out& output) {
  require_implemented(!offset && offsetx == 0, "a quantised convolution with an offset");
  require_implemented(!transposed, "a transposed quantised convolution");
  require_implemented(scale.dtype != Dtype::i64 && scale.dtype != Dtype::u64, "a scale of {}", scale.dtype);
  for (const Tensor* tensor : {&input, &weight}) require_dtype(*tensor, {Dtype::i8});
  for (const Tensor* tensor : {&scale, &output}) require_dtype(*tensor, kFloats);
  require_dtype(bias, kFloats | Dtypes{Dtype::i32});
  const auto widened = [&](const Tensor& tensor) {
    Tensor floats = plan.cast(tensor, Dtype::f32);
    floats.format = tensor.format;
    return floats;
  };
  Tensor sums = plan.temporary(output.shape, Dtype::f32);
  sums.name = output.name;
  sums.format = output.format;
  Convolution(plan, widened(input), widened(weight), {}, stride, padding, dilation, false, {}, groups, sums, 0);
  add_elementwise_chain(plan, {.x = sums,
                               .dequantization = Dequantization::of_product(along_axis(plan, scale, sums, 1), {},
                                                                            along_axis(plan, bias, sums, 1)),
                               .result = output});
}

}  // namespace uncanny::ops
