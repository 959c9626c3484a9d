// RMS norms joined with the sum before them and the quantisation after. Nothing is rounded on the way.
#include "ops/norms.h"

#include "ops/declared/nn/norm_gradients.h"
#include "ops/quant/options.h"

namespace uncanny::ops {
namespace {

// The start of a chain. Its rows are the dimensions that gamma has.
class Norm {
 public:
  Norm(Plan& plan, const Tensor& x, const Optional& residual, const Tensor& gamma, const Optional& beta, double epsilon,
       const OptionalOut& sum)
      : plan_(plan), shape_(x.shape) {
    require_dtype(x, kFloats);
    for (const Tensor* tensor : {&residual, &sum}) require_like(*tensor, x);
    for (const Tensor* tensor : {&gamma, &beta}) require_float_or_as(*tensor, x);
    // A vector may be given as a matrix of one row.
    const bool is_row = gamma.rank() == 2 && gamma.shape[0] == 1;
    const int axis = normalized_axes(x, is_row ? gamma.shape.last(1) : gamma.shape, "gamma");
    rows_ = x.shape.first(axis) + Dims{gamma.count()};
    chain_ = {.x = plan.reshaped(x, rows_),
              .residual = plan.reshaped(residual, rows_),
              .sum = output(sum),
              .gamma = table(gamma),
              .beta = table(beta),
              .options = {.epsilon = static_cast<float>(epsilon)}};
  }

  void keep(const OptionalOut& result, const OptionalOut& rstd) {
    require_shape(result, shape_);
    require_same_dtype(result, chain_.x);
    chain_.result = output(result);
    chain_.rstd = rstd;
  }

  // Each call is a pass, and the first also writes the outputs that are not quantised.
  void finish(const Quantized& out = {}, const Optional& factors = {}, const Optional& offsets = {},
              bool divides = false) {
    chain_.quantized = out;
    if (out.values) chain_.quantized.values = output(quantized_output(plan_, out.values, shape_));
    chain_.factors = table(factors);
    chain_.offsets = table(offsets);
    chain_.options.divides = divides;
    add_chain(plan_, chain_);
    chain_.sum = chain_.result = chain_.rstd = {};
  }

 private:
  Tensor table(const Optional& numbers) const {
    require(!numbers || numbers.count() == 1 || numbers.count() == rows_[-1],
            "{} has the shape {}; it must have one element, or as many as gamma", numbers.name, numbers.shape);
    return plan_.reshaped(numbers, {numbers.count()});
  }

  Tensor output(const OptionalOut& tensor) const {
    if (!tensor || tensor.shape == rows_) return tensor;
    require_implemented(tensor.dtype != Dtype::i4 || tensor.is_contiguous(), "{} of INT4 with the strides {}",
                        tensor.name, tensor.strides);
    return plan_.contiguous_output(tensor).restrided(rows_, dense_strides(rows_));
  }

  Plan& plan_;
  Dims shape_, rows_;
  RowChain chain_;
};

struct Branch {
  const Optional& smoothing;
  Quantized out;
};

// With no mask, the second branch is taken if it has a smoothing. The outputs of one that is not taken are left alone.
void finish_dynamically(Norm& norm, OptionalBools mask, const std::array<Branch, 2>& branches) {
  require(mask.empty() || (mask.size() == 2 && (mask[0] || mask[1])),
          "outputMask is {}; it must have 2 values, of which one is true", mask);
  require(!mask.empty() || branches[0].smoothing || !branches[1].smoothing, "{} is given without {}",
          branches[1].smoothing.name, branches[0].smoothing.name);
  for (size_t i = 0; i < branches.size(); ++i) {
    const auto& [smoothing, out] = branches[i];
    if (mask.empty() ? i == 1 && !smoothing : !mask[i]) continue;
    for (const Tensor* tensor : {&out.values, &out.scales}) {
      uncanny::require(static_cast<bool>(*tensor), Status::op_null_parameter, "{} is null", tensor->name);
    }
    require_dtype(smoothing, kFloats);
    norm.finish(out, smoothing);
  }
}

}  // namespace

ACLNN(AddRmsNormBias, add_rms_norm_bias)(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                                         const Optional& beta_optional, double epsilon, const Out& y_out,
                                         const Out& rstd_out, const Out& x_out) {
  Norm norm(plan, x1, x2, gamma, beta_optional, epsilon, x_out);
  norm.keep(y_out, rstd_out);
  norm.finish();
}

ACLNN(AddRmsNormQuantV2, add_rms_norm_quant_v2)
(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma, const Tensor& scales1,
 const Optional& scales2_optional, const Optional& zero_points1_optional, const Optional& zero_points2_optional,
 const Optional& bias_optional, int64_t axis, double epsilon, bool div_mode, const Out& y1_out,
 const OptionalOut& y2_out, const OptionalOut& x_out, const OptionalOut& rms_norm_out) {
  require(axis == -1, "axis is {}; it must be -1", axis);
  for (const Tensor* tensor : {&scales1, &scales2_optional}) require_dtype(*tensor, kFloats);
  for (const Tensor* tensor : {&y1_out, &y2_out}) require_dtype(*tensor, {Dtype::i8});
  Norm norm(plan, x1, x2, gamma, bias_optional, epsilon, x_out);
  norm.keep(rms_norm_out, {});
  norm.finish({y1_out}, scales1, zero_points1_optional, div_mode);
  if (scales2_optional && y2_out) norm.finish({y2_out}, scales2_optional, zero_points2_optional, div_mode);
}

ACLNN(AddRmsNormQuant, add_rms_norm_quant)
(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma, const Tensor& scales1,
 const Optional& scales2_optional, const Optional& zero_points1_optional, const Optional& zero_points2_optional,
 int64_t axis, double epsilon, bool div_mode, const Out& y1_out, const OptionalOut& y2_out, const Out& x_out) {
  AddRmsNormQuantV2(plan, x1, x2, gamma, scales1, scales2_optional, zero_points1_optional, zero_points2_optional, {},
                    axis, epsilon, div_mode, y1_out, y2_out, x_out, {});
}

ACLNN(RmsNormQuantV3, rms_norm_quant_v3)(Plan& plan, const Tensor& x, const Tensor& gamma, const Tensor& scale,
                                         const Optional& offset, const Optional& beta, double epsilon, bool div_mode,
                                         bool output_rstd, const Out& y, const OptionalOut& rstd) {
  require_dtype(scale, kFloats);
  Norm norm(plan, x, {}, gamma, beta, epsilon, {});
  if (output_rstd) norm.keep({}, rstd);
  norm.finish({y}, scale, offset, div_mode);
}

ACLNN(RmsNormQuant, rms_norm_quant)(Plan& plan, const Tensor& x, const Tensor& gamma, const Tensor& beta,
                                    const Tensor& scale, const Tensor& offset, double epsilon, const Out& y) {
  RmsNormQuantV3(plan, x, gamma, scale, offset, beta, epsilon, false, false, y, {});
}

ACLNN(AddRmsNormDynamicQuantV2, add_rms_norm_dynamic_quant_v2)
(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma, const Optional& smooth_scale1_optional,
 const Optional& smooth_scale2_optional, const Optional& beta_optional, double epsilon, OptionalBools output_mask,
 const OptionalOut& y1_out, const OptionalOut& y2_out, const Out& x_out, const OptionalOut& scale1_out,
 const OptionalOut& scale2_out) {
  Norm norm(plan, x1, x2, gamma, beta_optional, epsilon, x_out);
  finish_dynamically(
      norm, output_mask,
      {{{smooth_scale1_optional, {y1_out, scale1_out}}, {smooth_scale2_optional, {y2_out, scale2_out}}}});
}

ACLNN(AddRmsNormDynamicQuant, add_rms_norm_dynamic_quant)
(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma, const Optional& smooth_scale1_optional,
 const Optional& smooth_scale2_optional, double epsilon, const Out& y1_out, const OptionalOut& y2_out, const Out& x_out,
 const Out& scale1_out, const OptionalOut& scale2_out) {
  AddRmsNormDynamicQuantV2(plan, x1, x2, gamma, smooth_scale1_optional, smooth_scale2_optional, {}, epsilon, {}, y1_out,
                           y2_out, x_out, scale1_out, scale2_out);
}

// vLLM Ascend passes a null pointer for dstType, so the outputs' own dtypes decide.
ACLNN(RmsNormDynamicQuant, rms_norm_dynamic_quant)
(Plan& plan, const Tensor& x, const Tensor& gamma, const Optional& smooth_scale1_optional,
 const Optional& smooth_scale2_optional, const Optional& beta_optional, double epsilon, OptionalBools output_mask,
 int64_t /*dst_type*/, const OptionalOut& y1_out, const OptionalOut& y2_out, const OptionalOut& scale1_out,
 const OptionalOut& scale2_out) {
  Norm norm(plan, x, {}, gamma, beta_optional, epsilon, {});
  finish_dynamically(
      norm, output_mask,
      {{{smooth_scale1_optional, {y1_out, scale1_out}}, {smooth_scale2_optional, {y2_out, scale2_out}}}});
}

// The gradient is rounded to the dtype of x before it is quantised.
ACLNN(RmsNormGradQuant, rms_norm_grad_quant)(Plan& plan, const Tensor& dy, const Tensor& x, const Tensor& rstd,
                                             const Tensor& gamma, const Tensor& scales_x,
                                             const Optional& offset_x_optional, Text quant_mode, bool div_mode,
                                             const Out& dx_out, const Out& dgamma_out) {
  require_implemented(!is_dynamic(quant_mode), "a dynamic quantisation of the gradient");
  require_dtype(scales_x, kFloats);
  require_dtype(dx_out, {Dtype::i8});
  const Tensor dx = plan.temporary(x.shape, x.dtype);
  RmsNormGrad(plan, dy, x, rstd, gamma, dx, dgamma_out);
  add_chain(plan, {.x = dx,
                   .factors = along_axis(plan, scales_x, x, -1),
                   .offsets = along_axis(plan, offset_x_optional, x, -1),
                   .quantized = {dx_out},
                   .options = {.divides = div_mode}});
}

}  // namespace uncanny::ops
