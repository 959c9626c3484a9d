// Activations, and the gated units that are made of them.
#include "ops/nn/activations.h"

namespace uncanny::ops {
namespace {

Formula gelu_formula(auto approximate) { return is_tanh_gelu(approximate) ? Formula::tanh_gelu : Formula::gelu; }

}  // namespace

ACLNN(Relu, relu)(Plan& plan, const Tensor& self, const Out& out) {
  require_alike(self, kFloats | (kIntegers - Dtypes{Dtype::i16}), out);
  map(plan, Formula::relu, self.dtype, {self}, out);
}

ACLNN(InplaceRelu, relu)(Plan& plan, const InOut& self_ref) { Relu(plan, self_ref.in, self_ref.out); }

ACLNN(LeakyRelu, leaky_relu)(Plan& plan, const Tensor& self, const Scalar& negative_slope, const Out& out) {
  map_result(plan, Formula::leaky_relu, check_terms({self}, kReals, out), {self, negative_slope}, out);
}

ACLNN(InplaceLeakyRelu, leaky_relu)(Plan& plan, const InOut& self_ref, const Scalar& negative_slope) {
  LeakyRelu(plan, self_ref.in, negative_slope, self_ref.out);
}

ACLNN(Prelu, prelu)(Plan& plan, const Tensor& self, const Tensor& weight, const Out& out) {
  require_alike(self, kReals, out);
  map(plan, Formula::leaky_relu_gradient, self.dtype, {self, self, slopes_for(weight, self)}, out);
}

ACLNN(Elu, elu)(Plan& plan, const Tensor& self, const Scalar& alpha, const Scalar& scale, const Scalar& input_scale,
                const Out& out) {
  map_result(plan, Formula::elu, check_terms({self}, kFloats, out), {self, alpha.real * scale.real, scale, input_scale},
             out);
}

ACLNN(InplaceElu, elu)(Plan& plan, const InOut& self_ref, const Scalar& alpha, const Scalar& scale,
                       const Scalar& input_scale) {
  Elu(plan, self_ref.in, alpha, scale, input_scale, self_ref.out);
}

ACLNN(Celu, celu)(Plan& plan, const Tensor& self, const Scalar& alpha, const Out& out) {
  require(alpha.real != 0, "alpha is 0");
  Elu(plan, self, alpha, 1, 1 / alpha.real, out);
}

ACLNN(InplaceCelu, celu)(Plan& plan, const InOut& self_ref, const Scalar& alpha) {
  Celu(plan, self_ref.in, alpha, self_ref.out);
}

ACLNN(Mish, mish)(Plan& plan, const Tensor& self, const Out& out) {
  map_result(plan, Formula::mish, check_terms({self}, kFloats, out), {self}, out);
}

ACLNN(InplaceMish, mish)(Plan& plan, const InOut& self_ref) { Mish(plan, self_ref.in, self_ref.out); }

ACLNN(Silu, silu)(Plan& plan, const Tensor& self, const Out& out) {
  require_alike(self, kFloats, out);
  map(plan, Formula::silu, self.dtype, {self}, out);
}

ACLNN(Gelu, gelu)(Plan& plan, const Tensor& self, const Out& out) {
  require_alike(self, kFloats, out);
  map(plan, Formula::gelu, self.dtype, {self}, out);
}

ACLNN(GeluV2, gelu_v2)(Plan& plan, const Tensor& x, int64_t approximate, const Out& y) {
  require_alike(x, kFloats, y);
  map(plan, gelu_formula(approximate), x.dtype, {x}, y);
}

ACLNN(FastGelu, fast_gelu)(Plan& plan, const Tensor& self, const Out& out) {
  require_alike(self, kFloats, out);
  map(plan, Formula::gate, self.dtype, {self, self, kFastGeluBeta, kNoThreshold}, out);
}

ACLNN(Hardsigmoid, hardsigmoid)(Plan& plan, const Tensor& self, const Out& out) {
  check_terms({self}, kFloats | Dtypes{Dtype::i32}, out);
  require_dtype(out, kFloats | Dtypes{Dtype::i32});
  map(plan, Formula::hardsigmoid, Dtype::f32, {self}, out);
}

ACLNN(InplaceHardsigmoid, hardsigmoid)(Plan& plan, const InOut& self_ref) {
  Hardsigmoid(plan, self_ref.in, self_ref.out);
}

ACLNN(Hardswish, hardswish)(Plan& plan, const Tensor& self, const Out& out) {
  require_alike(self, kFloats, out);
  map(plan, Formula::hardswish, self.dtype, {self}, out);
}

ACLNN(InplaceHardswish, hardswish)(Plan& plan, const InOut& self_ref) { Hardswish(plan, self_ref.in, self_ref.out); }

ACLNN(Softplus, softplus)(Plan& plan, const Tensor& self, const Scalar& beta, const Scalar& threshold, const Out& out) {
  map_result(plan, Formula::softplus, check_terms({self}, kFloats, out), {self, beta, threshold}, out);
}

ACLNN(LogSigmoid, logsigmoid)(Plan& plan, const Tensor& self, const Out& out) {
  Softplus(plan, self, -1, kNoThreshold, out);
}

// The gradient needs no buffer, so it is left as it is.
ACLNN(LogSigmoidForward, logsigmoid)(Plan& plan, const Tensor& self, const Out& out, const OptionalOut& /*buffer*/) {
  LogSigmoid(plan, self, out);
}

ACLNN(Hardshrink, hardshrink)(Plan& plan, const Tensor& self, const Scalar& lambd, const Out& out) {
  map_result(plan, Formula::keep_outside, check_terms({self}, kFloats, out), {self, self, lambd}, out);
}

ACLNN(Softshrink, softshrink)(Plan& plan, const Tensor& self, const Scalar& lambd, const Out& out) {
  require(lambd.real >= 0, "lambd is {}; it must not be negative", lambd.real);
  map_result(plan, Formula::softshrink, check_terms({self}, kFloats, out), {self, lambd}, out);
}

ACLNN(Glu, glu)(Plan& plan, const Tensor& self, int64_t dim, const Out& out) {
  const auto [value, gate] = halves_of(self, dim, out, kReals);
  map(plan, Formula::gate, self.dtype, {value, gate, 1, kNoThreshold}, out);
}

ACLNN(SwiGlu, swi_glu)(Plan& plan, const Tensor& x, int64_t dim, const Out& out) {
  const auto [gate, value] = halves_of(x, dim, out);
  map(plan, Formula::swiglu, x.dtype, {gate, value}, out);
}

ACLNN(GeGluV3, geglu)(Plan& plan, const Tensor& self, int64_t dim, int64_t approximate, bool activate_left,
                      const Out& out, const Out& out_gelu) {
  const auto [left, right] = halves_of(self, dim, out);
  require_alike(left, kFloats, out_gelu);
  map(plan, gelu_formula(approximate), self.dtype, {activate_left ? left : right}, out_gelu);
  map(plan, Formula::multiply, self.dtype, {out_gelu, activate_left ? right : left}, out);
}

ACLNN(GeGlu, geglu)(Plan& plan, const Tensor& self, int64_t dim, int64_t approximate, const Out& out,
                    const Out& out_gelu) {
  GeGluV3(plan, self, dim, approximate, false, out, out_gelu);
}

ACLNN(GeluMul, gelu_mul)(Plan& plan, const Tensor& input, Text approximate, const Out& out) {
  const auto [gate, value] = halves_of(input, -1, out);
  const Tensor activated = plan.temporary(out.shape, out.dtype);
  map(plan, gelu_formula(approximate), input.dtype, {gate}, activated);
  map(plan, Formula::multiply, input.dtype, {activated, value}, out);
}

}  // namespace uncanny::ops
