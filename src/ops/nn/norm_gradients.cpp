#include "ops/fill.h"
#include "ops/norms.h"
#include "ops/reduction.h"
#include "primitives/row_gradients.h"

namespace uncanny::ops {
namespace {

using Kind = prim::RowNorm::Kind;

struct Forward {
  const Tensor &x, &gamma, &mean, &rstd;
};

// Enough shares for threads to divide, and few enough that adding them up costs little.
int64_t rows_per_share(const Tensor& x, Kind kind, int axis) {
  if (kind == Kind::group) return x.shape[1];
  const int64_t rows = x.shape.first(axis).product(), length = x.shape.last(x.rank() - axis).product();
  return std::clamp<int64_t>(rows / 16, length >= 8192 ? 4 : 16, 128);
}

// `dx` is contiguous.
void add_gradients(Plan& plan, Kind kind, int axis, const Tensor& dy, const Forward& forward, const Dims& weight_shape,
                   const std::array<Tensor, 3>& outputs) {
  const auto& [dx, dgamma, dbeta] = outputs;
  for (const Tensor* tensor : {&forward.gamma, &forward.mean, &forward.rstd, &dgamma, &dbeta})
    require_dtype(*tensor, kFloats);
  for (const Tensor* tensor : {&forward.gamma, &dgamma, &dbeta}) require_shape(*tensor, weight_shape);
  const Tensor& x = forward.x;
  if (x.is_empty()) {
    for (const Tensor* sum : {&dgamma, &dbeta}) fill(plan, *sum, 0);
    return;
  }
  const Tensor gamma =
      forward.gamma ? plan.contiguous(forward.gamma, Dtype::f32) : plan.temporary(weight_shape, Dtype::f32);
  if (!forward.gamma) fill(plan, gamma, 1);
  const int64_t together = rows_per_share(x, kind, axis), shares = (x.shape.first(axis).product() - 1) / together + 1;
  const auto shares_of = [&](const Tensor& sum) {
    if (!sum || shares == 1) return plan.contiguous_output(sum, Dtype::f32);
    return plan.temporary(weight_shape.inserted(0, shares), Dtype::f32);
  };
  const Tensor of_gamma = shares_of(dgamma), of_beta = shares_of(dbeta);
  plan.add(prim::RowNormGradient{kind, axis, together},
           {dense_from(plan, dy, axis), dense_from(plan, x, axis), gamma, plan.contiguous(forward.mean, Dtype::f32),
            plan.contiguous(forward.rstd, Dtype::f32)},
           {dx, of_gamma, of_beta});
  for (const auto& [parts, sum] : {std::tie(of_gamma, dgamma), std::tie(of_beta, dbeta)}) {
    if (sum && shares > 1)
      plan.add(prim::Reduce{prim::Reduce::Kind::sum, 0, 1}, {parts}, {plan.contiguous_output(sum), Tensor{}});
  }
}

}  // namespace

ACLNN(LayerNormBackward, layer_norm_backward)(Plan& plan, const Tensor& grad_out, const Tensor& input,
                                              Ints normalized_shape, const Tensor& mean, const Tensor& rstd,
                                              const Optional& weight_optional, const Optional& bias_optional,
                                              Bools output_mask, const OptionalOut& grad_input_out,
                                              const OptionalOut& grad_weight_out, const OptionalOut& grad_bias_out) {
  const auto [dx, dgamma, dbeta] = masked_outputs(output_mask, {grad_input_out, grad_weight_out, grad_bias_out});
  require_dtype(input, kFloats);
  for (const Tensor* tensor : {&grad_out, &dx}) require_like(*tensor, input);
  const Dims shape = normalized_shape;
  const int axis = normalized_axes(input, shape, "normalizedShape");
  require_shape(bias_optional, shape);
  for (const Tensor* statistic : {&mean, &rstd}) require_one_for_each_row(*statistic, input, axis);
  add_gradients(plan, Kind::layer, axis, grad_out, {input, weight_optional, mean, rstd}, shape,
                {plan.contiguous_output(dx), dgamma, dbeta});
}

ACLNN(RmsNormGrad, rms_norm_grad)(Plan& plan, const Tensor& dy, const Tensor& x, const Tensor& rstd,
                                  const Tensor& gamma, const Out& dx_out, const Out& dgamma_out) {
  require_dtype(x, kFloats);
  for (const Tensor* tensor : {&dy, &dx_out}) require_like(*tensor, x);
  const int axis = normalized_axes(x, gamma.shape, "gamma");
  require_one_for_each_row(rstd, x, axis);
  add_gradients(plan, Kind::rms, axis, dy, {x, gamma, {}, rstd}, gamma.shape,
                {plan.contiguous_output(dx_out), dgamma_out, {}});
}

ACLNN(GroupNormBackward, group_norm_backward)(Plan& plan, const Tensor& grad_out, const Tensor& input,
                                              const Tensor& mean, const Tensor& rstd, const Optional& gamma, int64_t n,
                                              int64_t c, int64_t hxw, int64_t group, Bools output_mask,
                                              const OptionalOut& grad_input, const OptionalOut& grad_gamma_out,
                                              const OptionalOut& grad_beta_out) {
  const auto [dx, dgamma, dbeta] = masked_outputs(output_mask, {grad_input, grad_gamma_out, grad_beta_out});
  const Dims shape = grouped_shape(input, n, c, hxw, group);
  for (const Tensor* tensor : {&grad_out, &dx}) require_like(*tensor, input);
  for (const Tensor* statistic : {&mean, &rstd}) {
    if (statistic->count() != n * group) require_shape(*statistic, {n, group});
  }
  const Tensor dense_dx = dx ? plan.contiguous_output(dx).restrided(shape, dense_strides(shape)) : dx;
  add_gradients(plan, Kind::group, 2, plan.reshaped(grad_out, shape), {plan.reshaped(input, shape), gamma, mean, rstd},
                {c}, {dense_dx, dgamma, dbeta});
}

}  // namespace uncanny::ops
