// Activations, and the gated units that are made of them.
#include "ops/map.h"

namespace uncanny::ops {
namespace {

Formula gelu_formula(int64_t approximate) {
  require(approximate == 0 || approximate == 1, "approximate is {}; it must be 0 (none) or 1 (tanh)", approximate);
  return approximate == 0 ? Formula::gelu : Formula::tanh_gelu;
}

// Checks a gated unit's input and output, and gives the input's two halves.
std::array<Tensor, 2> halves_of(const Tensor& x, int64_t dim, const Tensor& out) {
  require_rank(x, 1, kMostDimensions);
  const int axis = axis_of(dim, x);
  const int64_t half = x.shape[axis] / 2;
  require(x.shape[axis] % 2 == 0, "{} has the shape {}; dimension {} must be even", x.name, x.shape, axis);
  std::array halves = {x.sliced(axis, 0, half), x.sliced(axis, half, half)};
  require_alike(halves[0], kFloats, out);
  return halves;
}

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

ACLNN(Elu, elu)(Plan& plan, const Tensor& self, const Scalar& alpha, const Scalar& scale, const Scalar& input_scale,
                const Out& out) {
  map_result(plan, Formula::elu, check_terms({self}, kFloats, out), {self, alpha.real * scale.real, scale, input_scale},
             out);
}

ACLNN(InplaceElu, elu)(Plan& plan, const InOut& self_ref, const Scalar& alpha, const Scalar& scale,
                       const Scalar& input_scale) {
  Elu(plan, self_ref.in, alpha, scale, input_scale, self_ref.out);
}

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

}  // namespace uncanny::ops
