#include "ops/norms.h"
#include "primitives/row_norm.h"

namespace uncanny::ops {
namespace {

using Kind = prim::RowNorm::Kind;

void standardize(Plan& plan, const prim::RowNorm& norm, const Tensor& x, const Optional& gamma, const Optional& beta,
                 const Tensor& y, const OptionalOut& mean, const OptionalOut& rstd) {
  require_float_or_as(gamma, x);
  require_float_or_as(beta, x);
  const Dtype weights = gamma.dtype == Dtype::f32 || beta.dtype == Dtype::f32 ? Dtype::f32 : x.dtype;
  plan.add(norm,
           {dense_from(plan, x, norm.axis), Tensor{}, plan.contiguous(gamma, weights), plan.contiguous(beta, weights)},
           {y, Tensor{}, plan.contiguous_output(mean), plan.contiguous_output(rstd)});
}

void rms_norm(Plan& plan, const Tensor& x, const Optional& residual, const Tensor& gamma, double epsilon, const Out& y,
              const Out& rstd, const OptionalOut& sum) {
  require_dtype(x, kFloats);
  for (const Tensor* tensor : {&residual, &y, &sum}) require_like(*tensor, x);
  require_float_or_as(gamma, x);
  const int axis = normalized_axes(x, gamma.shape, "gamma");
  require_dtype(rstd, {Dtype::f32});
  require_one_for_each_row(rstd, x, axis);
  plan.add(prim::RowNorm{Kind::rms, axis, static_cast<float>(epsilon)},
           {dense_from(plan, x, axis), dense_from(plan, residual, axis), plan.contiguous(gamma), Tensor{}},
           {plan.contiguous_output(y), plan.contiguous_output(sum), Tensor{}, plan.contiguous_output(rstd)});
}

}  // namespace

ACLNN(LayerNorm, layer_norm)(Plan& plan, const Tensor& input, Ints normalized_shape, const Optional& weight_optional,
                             const Optional& bias_optional, double eps, const Out& out,
                             const OptionalOut& mean_out_optional, const OptionalOut& rstd_out_optional) {
  require_dtype(input, kFloats);
  require_like(out, input);
  const Dims shape = normalized_shape;
  const int axis = normalized_axes(input, shape, "normalizedShape");
  require_shape(weight_optional, shape);
  require_shape(bias_optional, shape);
  for (const Tensor* statistic : {&mean_out_optional, &rstd_out_optional}) {
    // With no rows, torch_npu gives these one dimension.
    if (!statistic->is_empty() || input.shape.first(axis).product() != 0)
      require_one_for_each_row(*statistic, input, axis);
  }
  standardize(plan, {Kind::layer, axis, static_cast<float>(eps)}, input, weight_optional, bias_optional,
              plan.contiguous_output(out), mean_out_optional, rstd_out_optional);
}

ACLNN(FastLayerNorm, fast_layer_norm)(Plan& plan, const Tensor& input, Ints normalized_shape,
                                      const Optional& weight_optional, const Optional& bias_optional, double eps,
                                      const Out& out, const OptionalOut& mean_out_optional,
                                      const OptionalOut& rstd_out_optional) {
  LayerNorm(plan, input, normalized_shape, weight_optional, bias_optional, eps, out, mean_out_optional,
            rstd_out_optional);
}

ACLNN(GroupNorm, group_norm)(Plan& plan, const Tensor& self, const Optional& gamma, const Optional& beta, int64_t n,
                             int64_t c, int64_t hxw, int64_t group, double eps, const Out& out, const Out& mean_out,
                             const Out& rstd_out) {
  const Dims shape = grouped_shape(self, n, c, hxw, group);
  require_like(out, self);
  require_shape(gamma, {c});
  require_shape(beta, {c});
  for (const Tensor* statistic : {&mean_out, &rstd_out}) {
    require_float_or_as(*statistic, self);
    require_shape(*statistic, {n, group});
  }
  standardize(plan, {Kind::group, 2, static_cast<float>(eps)}, plan.reshaped(self, shape), gamma, beta,
              plan.contiguous_output(out).restrided(shape, dense_strides(shape)), mean_out, rstd_out);
}

ACLNN(RmsNorm, rms_norm)(Plan& plan, const Tensor& x, const Tensor& gamma, double epsilon, const Out& y_out,
                         const Out& rstd_out) {
  rms_norm(plan, x, {}, gamma, epsilon, y_out, rstd_out, {});
}

ACLNN(AddRmsNorm, add_rms_norm)(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma, double epsilon,
                                const Out& y_out, const Out& rstd_out, const Out& x_out) {
  rms_norm(plan, x1, x2, gamma, epsilon, y_out, rstd_out, x_out);
}

ACLNN(InplaceAddRmsNorm, inplace_add_rms_norm)(Plan& plan, const InOut& x1, const InOut& x2, const Tensor& gamma,
                                               double epsilon, const Out& rstd_out) {
  rms_norm(plan, x1.in, x2.in, gamma, epsilon, x1.out, rstd_out, x2.out);
}

}  // namespace uncanny::ops
