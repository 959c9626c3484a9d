// The gradients of activations and of gated units.
#include <cmath>

#include "ops/declared/math/reduce.h"
#include "ops/nn/activations.h"

namespace uncanny::ops {
namespace {

void gradient(Plan& plan, Formula formula, Dtypes allowed, std::initializer_list<Term> terms, const Tensor& out) {
  map_result(plan, formula, check_terms(terms, allowed, out), terms, out);
}

Formula gelu_gradient(auto approximate) {
  return is_tanh_gelu(approximate) ? Formula::tanh_gelu_gradient : Formula::gelu_gradient;
}

// The halves of a gated unit's input, and then those of its gradient.
std::array<Tensor, 4> halves_and_gradients(const Tensor& x, int64_t dim, const Tensor& dy, const Tensor& dx,
                                           Dtypes allowed = kFloats) {
  require_alike(x, allowed, dx);
  const auto [left, right] = halves_of(x, dim, dy, allowed);
  const auto [d_left, d_right] = halves_of(dx, dim, dy, allowed);
  return {left, right, d_left, d_right};
}

Tensor unrounded_product(Plan& plan, const Tensor& a, const Tensor& b) {
  const Tensor product = plan.temporary(a.shape, Dtype::f32);
  map(plan, Formula::multiply, Dtype::f32, {a, b}, product);
  return product;
}

}  // namespace

ACLNN(SigmoidBackward, sigmoid_backward)(Plan& plan, const Tensor& grad_output, const Tensor& output,
                                         const Out& grad_input) {
  gradient(plan, Formula::sigmoid_gradient, kReals, {grad_output, output}, grad_input);
}

ACLNN(TanhBackward, tanh_backward)(Plan& plan, const Tensor& grad_output, const Tensor& output, const Out& grad_input) {
  gradient(plan, Formula::tanh_gradient, kReals, {grad_output, output}, grad_input);
}

ACLNN(SiluBackward, silu_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Out& grad_input) {
  gradient(plan, Formula::swish_gradient, kFloats, {grad_output, self, 1}, grad_input);
}

ACLNN(FastGeluBackward, fast_gelu_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                            const Out& grad_input) {
  gradient(plan, Formula::swish_gradient, kFloats, {grad_output, self, kFastGeluBeta}, grad_input);
}

ACLNN(GeluBackward, gelu_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Out& grad_input) {
  gradient(plan, Formula::gelu_gradient, kFloats, {grad_output, self}, grad_input);
}

ACLNN(GeluBackwardV2, gelu_backward_v2)(Plan& plan, const Tensor& grad_output, const Tensor& self, Text approximate,
                                        const Out& grad_input) {
  gradient(plan, gelu_gradient(approximate), kFloats, {grad_output, self}, grad_input);
}

ACLNN(MishBackward, mish_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Out& grad_input) {
  gradient(plan, Formula::mish_gradient, kFloats, {grad_output, self}, grad_input);
}

ACLNN(LeakyReluBackward, leaky_relu_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                              const Scalar& negative_slope, bool self_is_result,
                                              const Out& grad_input) {
  require(!self_is_result || negative_slope.real >= 0, "negativeSlope is {}; the result does not show its gradient",
          negative_slope.real);
  gradient(plan, Formula::leaky_relu_gradient, kReals, {grad_output, self, negative_slope}, grad_input);
}

ACLNN(EluBackward, elu_backward)(Plan& plan, const Tensor& grad_output, const Scalar& alpha, const Scalar& scale,
                                 const Scalar& input_scale, bool is_result, const Tensor& self_or_result,
                                 const Out& grad_input) {
  require(!is_result || alpha.real >= 0, "alpha is {}; the result does not show its gradient", alpha.real);
  gradient(plan, is_result ? Formula::elu_result_gradient : Formula::elu_gradient, kFloats,
           {grad_output, self_or_result, alpha.real * scale.real, scale, input_scale}, grad_input);
}

ACLNN(SoftplusBackward, softplus_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                           const Scalar& beta, const Scalar& threshold, const Out& grad_input) {
  gradient(plan, Formula::gate, kReals, {grad_output, self, beta, threshold}, grad_input);
}

ACLNN(LogSigmoidBackward, logsigmoid_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                               const Optional& /*buffer*/, const Out& grad_input) {
  gradient(plan, Formula::gate, kReals, {grad_output, self, -1, kNoThreshold}, grad_input);
}

ACLNN(HardtanhBackward, hardtanh_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Scalar& min,
                                           const Scalar& max, const Out& grad_input) {
  gradient(plan, Formula::keep_between, kFloats, {grad_output, self, min, max, 1}, grad_input);
}

ACLNN(HardsigmoidBackward, hardsigmoid_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                 const Out& grad_input) {
  gradient(plan, Formula::keep_between, kFloats, {grad_output, self, -3, 3, 1.0 / 6}, grad_input);
}

// The curve includes its ends, -3 and 3, as it did before PyTorch 2.8.
ACLNN(HardswishBackward, hardswish_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                             const Out& grad_input) {
  gradient(plan, Formula::hardswish_gradient, kFloats, {grad_output, self, std::nextafter(3.0F, 4.0F)}, grad_input);
}

ACLNN(HardswishBackwardV2, hardswish_backward_v2)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                  const Out& grad_input) {
  gradient(plan, Formula::hardswish_gradient, kFloats, {grad_output, self, 3}, grad_input);
}

ACLNN(HardshrinkBackward, hardshrink_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                               const Scalar& lambd, const Out& grad_input) {
  gradient(plan, Formula::keep_outside, kFloats, {grad_output, self, lambd}, grad_input);
}

ACLNN(SoftshrinkBackward, softshrink_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                               const Scalar& lambd, const Out& grad_input) {
  gradient(plan, Formula::keep_outside, kFloats, {grad_output, self, lambd}, grad_input);
}

ACLNN(PreluBackward, prelu_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& weight,
                                     const Out& grad_input, const Out& grad_weight) {
  require_alike(self, kReals, grad_input);
  require_alike(weight, kReals, grad_weight);
  const Tensor slopes = slopes_for(weight, self);
  gradient(plan, Formula::leaky_relu_gradient, kReals, {grad_output, self, slopes}, grad_input);

  const Tensor terms = plan.temporary(self.shape, compute_type(self.dtype));
  map(plan, Formula::slope_gradient, terms.dtype, {grad_output, self}, terms);
  std::vector<int64_t> axes;
  for (int axis = 0; axis < self.rank(); ++axis) {
    if (axis != 1 || weight.count() == 1) axes.push_back(axis);
  }
  const Tensor sums = plan.temporary(weight.count() == 1 ? Dims{} : Dims{weight.count()}, terms.dtype);
  ReduceSum(plan, terms, axes, false, sums.dtype, sums);
  plan.copy(plan.reshaped(sums, grad_weight.shape), grad_weight);
}

ACLNN(GluBackward, glu_backward)(Plan& plan, const Tensor& grad_out, const Tensor& self, int64_t dim, const Out& out) {
  const auto [value, gate, d_value, d_gate] = halves_and_gradients(self, dim, grad_out, out, kReals);
  map(plan, Formula::gate, self.dtype, {grad_out, gate, 1, kNoThreshold}, d_value);
  map(plan, Formula::gate_gradient, self.dtype, {grad_out, value, gate}, d_gate);
}

ACLNN(SwiGluGrad, swi_glu_grad)(Plan& plan, const Tensor& y_grad, const Tensor& x, int64_t dim, const Out& out) {
  const auto [gate, value, d_gate, d_value] = halves_and_gradients(x, dim, y_grad, out);
  map(plan, Formula::swish_gradient, x.dtype, {unrounded_product(plan, y_grad, value), gate, 1}, d_gate);
  map(plan, Formula::swiglu, x.dtype, {gate, y_grad}, d_value);
}

ACLNN(GeGluV3Backward, geglu_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& gelu,
                                       int64_t dim, int64_t approximate, bool activate_left, const Out& grad_input) {
  const auto [left, right, d_left, d_right] = halves_and_gradients(self, dim, grad_output, grad_input);
  require_alike(left, kFloats, gelu);
  const Tensor scaled = unrounded_product(plan, grad_output, activate_left ? right : left);
  map(plan, gelu_gradient(approximate), self.dtype, {scaled, activate_left ? left : right},
      activate_left ? d_left : d_right);
  map(plan, Formula::multiply, self.dtype, {grad_output, gelu}, activate_left ? d_right : d_left);
}

}  // namespace uncanny::ops
