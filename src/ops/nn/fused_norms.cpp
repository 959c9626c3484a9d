// Norms joined with the step before or after them. What passes between the two is rounded to the data's dtype.
#include <cmath>

#include "ops/declared/nn/norm.h"
#include "ops/declared/nn/norm_gradients.h"
#include "ops/map.h"
#include "ops/norms.h"

namespace uncanny::ops {
namespace {

constexpr std::array kAllGradients = {true, true, true};

// x + alpha other
Tensor sum_of(Plan& plan, const Tensor& x, const Tensor& other, double alpha, Dtype dtype) {
  for (const Tensor* tensor : {&x, &other}) require_dtype(*tensor, kFloats);
  require_shape(other, x.shape);
  Tensor sum = plan.temporary(x.shape, dtype);
  sum.name = x.name;
  map(plan, Formula::add, Dtype::f32, {x, other, alpha}, sum);
  return sum;
}

int64_t positions_of(const Tensor& x) {
  require_rank(x, 2, kMostDimensions);
  return x.shape.last(x.rank() - 2).product();
}

void require_channels_first(Text format) {
  require(format.empty() || format == "NCHW", "dataFormatOptional is {}; it must be NCHW", format);
}

}  // namespace

ACLNN(AddLayerNorm, add_layer_norm)(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                                    const Tensor& beta, const Optional& bias_optional, double epsilon,
                                    bool additional_output, const Out& y_out, const Out& mean_out, const Out& rstd_out,
                                    const OptionalOut& x_out) {
  const Dtype dtype = promoted(x1.dtype, x2.dtype);
  Tensor first = x1;
  if (bias_optional) {
    require_broadcasts_to(bias_optional, x1.shape);
    first = sum_of(plan, x1, bias_optional.broadcast_to(x1.shape), 1, Dtype::f32);
  }
  const Tensor sum = sum_of(plan, first, x2, 1, dtype);
  LayerNorm(plan, sum, gamma.shape, plan.cast(gamma, Dtype::f32), plan.cast(beta, Dtype::f32), epsilon, y_out, mean_out,
            rstd_out);
  if (!additional_output || !x_out) return;
  require_like(x_out, sum);
  plan.copy(sum, x_out);
}

ACLNN(AddLayerNormGrad, add_layer_norm_grad)(Plan& plan, const Tensor& dy, const Tensor& x1, const Tensor& x2,
                                             const Tensor& rstd, const Tensor& mean, const Tensor& gamma,
                                             const Optional& dsum_optional, const Out& dx_out, const Out& dgamma_out,
                                             const Out& dbeta_out) {
  LayerNormBackward(plan, dy, sum_of(plan, x1, x2, 1, dy.dtype), gamma.shape, mean, rstd, gamma, {}, kAllGradients,
                    dx_out, dgamma_out, dbeta_out);
  if (!dsum_optional) return;
  require_like(dsum_optional, dy);
  map(plan, Formula::add, Dtype::f32, {dx_out, dsum_optional, 1}, dx_out);
}

ACLNN(DeepNorm, deep_norm)(Plan& plan, const Tensor& x, const Tensor& gx, const Tensor& beta, const Tensor& gamma,
                           double alpha, double epsilon, const Out& mean_out, const Out& rstd_out, const Out& y_out) {
  LayerNorm(plan, sum_of(plan, gx, x, alpha, x.dtype), gamma.shape, gamma, beta, epsilon, y_out, mean_out, rstd_out);
}

ACLNN(DeepNormGrad, deep_norm_grad)(Plan& plan, const Tensor& dy, const Tensor& x, const Tensor& gx,
                                    const Tensor& gamma, const Tensor& mean, const Tensor& rstd, double alpha,
                                    const Out& dx_out, const Out& dgx_out, const Out& dbeta_out,
                                    const Out& dgamma_out) {
  require_like(dx_out, x);
  LayerNormBackward(plan, dy, sum_of(plan, gx, x, alpha, x.dtype), gamma.shape, mean, rstd, gamma, {}, kAllGradients,
                    dgx_out, dgamma_out, dbeta_out);
  map(plan, Formula::multiply, Dtype::f32, {dgx_out, alpha}, dx_out);
}

ACLNN(GemmaRmsNorm, gemma_rms_norm)(Plan& plan, const Tensor& x, const Tensor& gamma, double epsilon, const Out& y_out,
                                    const Out& rstd_out) {
  require_float_or_as(gamma, x);
  const Tensor weight = plan.temporary(gamma.shape, Dtype::f32);
  map(plan, Formula::add, Dtype::f32, {gamma, 1, 1}, weight);
  RmsNorm(plan, x, weight, epsilon, y_out, rstd_out);
}

ACLNN(AddRmsNormCast, add_rms_norm_cast)(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                                         double epsilon, const Out& y1_out, const Out& y2_out, const Out& rstd_out,
                                         const Out& x_out) {
  require_dtype(y1_out, {Dtype::f32});
  require_shape(y1_out, x1.shape);
  AddRmsNorm(plan, x1, x2, gamma, epsilon, y2_out, rstd_out, x_out);
  plan.copy(y2_out, y1_out);
}

ACLNN(GroupNormSwish, group_norm_swish)(Plan& plan, const Tensor& x, const Optional& gamma, const Optional& beta,
                                        int64_t num_groups, Text data_format_optional, double eps, bool activate_swish,
                                        double swish_scale, const Out& y_out, const Out& mean_out,
                                        const Out& rstd_out) {
  require_channels_first(data_format_optional);
  const int64_t positions = positions_of(x);
  GroupNorm(plan, x, gamma, beta, x.shape[0], x.shape[1], positions, num_groups, eps, y_out, mean_out, rstd_out);
  if (!activate_swish) return;
  if (swish_scale == 1) return map(plan, Formula::silu, Dtype::f32, {y_out}, y_out);
  map(plan, Formula::gate, Dtype::f32, {y_out, y_out, swish_scale, INFINITY}, y_out);
}

ACLNN(GroupNormSilu, group_norm_silu)(Plan& plan, const Tensor& self, const Optional& gamma, const Optional& beta,
                                      int64_t group, double eps, const Out& out, const Out& mean_out,
                                      const Out& rstd_out) {
  GroupNormSwish(plan, self, gamma, beta, group, {}, eps, true, 1, out, mean_out, rstd_out);
}

ACLNN(GroupNormSwishGrad, group_norm_swish_grad)(Plan& plan, const Tensor& dy, const Tensor& mean, const Tensor& rstd,
                                                 const Tensor& x, const Tensor& gamma, const Tensor& beta,
                                                 int64_t num_groups, Text data_format_optional, double swish_scale,
                                                 bool dgamma_is_require, bool dbeta_is_require, const Out& dx_out,
                                                 const OptionalOut& dgamma_out, const OptionalOut& dbeta_out) {
  require_channels_first(data_format_optional);
  const int64_t positions = positions_of(x), n = x.shape[0], c = x.shape[1];
  const Dims shape = grouped_shape(x, n, c, positions, num_groups);
  require_like(dy, x);
  const auto viewed = [&](const Tensor& numbers, const Dims& given, const Dims& wanted) {
    require_dtype(numbers, kFloats);
    require_shape(numbers, given);
    return plan.reshaped(numbers, wanted);
  };
  const auto by_group = [&](const Tensor& numbers) { return viewed(numbers, shape.first(2), {n, num_groups, 1, 1}); };
  const auto by_channel = [&](const Tensor& numbers) { return viewed(numbers, {c}, {num_groups, shape[2], 1}); };
  const Tensor slopes = plan.temporary(shape.with(3, 1), Dtype::f32), y = plan.temporary(shape, Dtype::f32);
  map(plan, Formula::multiply, Dtype::f32, {by_group(rstd), by_channel(gamma)}, slopes);
  map(plan, Formula::add, Dtype::f32, {plan.reshaped(x, shape), by_group(mean), -1}, y);
  map(plan, Formula::add_product, Dtype::f32, {by_channel(beta), y, slopes, 1}, y);
  const Tensor inner = plan.temporary(x.shape, x.dtype);
  map(plan, Formula::swish_gradient, Dtype::f32, {dy, plan.reshaped(y, x.shape), swish_scale}, inner);
  GroupNormBackward(plan, inner, x, mean, rstd, gamma, n, c, positions, num_groups,
                    std::array{true, dgamma_is_require, dbeta_is_require}, dx_out, dgamma_out, dbeta_out);
}

}  // namespace uncanny::ops
