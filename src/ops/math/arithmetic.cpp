// Sums, products, quotients and powers, element by element.
#include "ops/map.h"
#include "ops/math/scalars.h"

namespace uncanny::ops {
namespace {

constexpr Dtypes kOperands = kNumbers | kBool | kComplex;

void add(Plan& plan, const Term& self, const Term& other, const Scalar& alpha, const Tensor& out,
         Formula formula = Formula::add) {
  const Dtype dtype = check_terms({self, other}, kOperands, out);
  require((kReals | kComplex).has(dtype) || alpha.real == static_cast<double>(alpha.integer),
          "alpha is not whole, so it cannot scale operands of {}", dtype);
  map_result(plan, formula, dtype, {self, other, alpha}, out);
}

Scalar negated(Scalar scalar) {
  scalar.real = -scalar.real;
  scalar.integer = static_cast<int64_t>(-static_cast<uint64_t>(scalar.integer));
  return scalar;
}

void multiply(Plan& plan, const Tensor& self, const Term& other, const Tensor& out) {
  map_result(plan, Formula::multiply, check_terms({self, other}, kOperands, out), {self, other}, out);
}

void divide(Plan& plan, const Tensor& self, const Term& other, const Tensor& out) {
  map_real_function(plan, Formula::divide, {self, other}, out);
}

}  // namespace

ACLNN(Add, add)(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Out& out) {
  add(plan, self, other, alpha, out);
}

ACLNN(InplaceAdd, add)(Plan& plan, const InOut& self_ref, const Tensor& other, const Scalar& alpha) {
  Add(plan, self_ref.in, other, alpha, self_ref.out);
}

ACLNN(Adds, add)(Plan& plan, const Tensor& self, const Scalar& other, const Scalar& alpha, const Out& out) {
  add(plan, self, other, alpha, out);
}

ACLNN(InplaceAdds, add)(Plan& plan, const InOut& self_ref, const Scalar& other, const Scalar& alpha) {
  Adds(plan, self_ref.in, other, alpha, self_ref.out);
}

ACLNN(AddV3, add_v3)(Plan& plan, const Scalar& self, const Tensor& other, const Scalar& alpha, const Out& out) {
  add(plan, self, other, alpha, out);
}

ACLNN(AddRelu, add_relu)(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Out& out) {
  if (kReals.has(self.dtype) || kReals.has(other.dtype)) return add(plan, self, other, alpha, out, Formula::add_relu);
  // A sum of integers wraps before its sign is seen.
  const Dtype dtype = check_terms({self, other}, kOperands, out);
  const Tensor sum = plan.temporary(out.shape, dtype);
  add(plan, self, other, alpha, sum);
  map_result(plan, Formula::relu, dtype, {sum}, out);
}

ACLNN(InplaceAddRelu, add_relu)(Plan& plan, const InOut& self_ref, const Tensor& other, const Scalar& alpha) {
  AddRelu(plan, self_ref.in, other, alpha, self_ref.out);
}

ACLNN(Sub, sub)(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Out& out) {
  add(plan, self, other, negated(alpha), out);
}

ACLNN(InplaceSub, sub)(Plan& plan, const InOut& self_ref, const Tensor& other, const Scalar& alpha) {
  Sub(plan, self_ref.in, other, alpha, self_ref.out);
}

ACLNN(Subs, sub)(Plan& plan, const Tensor& self, const Scalar& other, const Scalar& alpha, const Out& out) {
  add(plan, self, other, negated(alpha), out);
}

ACLNN(InplaceSubs, sub)(Plan& plan, const InOut& self_ref, const Scalar& other, const Scalar& alpha) {
  Subs(plan, self_ref.in, other, alpha, self_ref.out);
}

ACLNN(Rsub, rsub)(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Out& out) {
  add(plan, other, self, negated(alpha), out);
}

// The scalar takes the dtype of `self` first, as in PyTorch.
ACLNN(Rsubs, rsub)(Plan& plan, const Tensor& self, const Scalar& other, const Scalar& alpha, const Out& out) {
  add(plan, nearest_in(self.dtype, other), self, negated(alpha), out);
}

ACLNN(Mul, mul)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  multiply(plan, self, other, out);
}

ACLNN(InplaceMul, mul)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  Mul(plan, self_ref.in, other, self_ref.out);
}

ACLNN(Muls, mul)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  multiply(plan, self, other, out);
}

ACLNN(InplaceMuls, mul)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  Muls(plan, self_ref.in, other, self_ref.out);
}

ACLNN(Div, div)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) { divide(plan, self, other, out); }

ACLNN(InplaceDiv, div)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  Div(plan, self_ref.in, other, self_ref.out);
}

ACLNN(Divs, div)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  divide(plan, self, other, out);
}

ACLNN(InplaceDivs, div)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  Divs(plan, self_ref.in, other, self_ref.out);
}

ACLNN(Addcmul, addcmul)(Plan& plan, const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
                        const Scalar& value, const Out& out) {
  const Dtype dtype = check_terms({self, tensor1, tensor2}, kOperands, out);
  map_result(plan, Formula::add_product, dtype, {self, tensor1, tensor2, value}, out);
}

ACLNN(InplaceAddcmul, addcmul)(Plan& plan, const InOut& self_ref, const Tensor& tensor1, const Tensor& tensor2,
                               const Scalar& value) {
  Addcmul(plan, self_ref.in, tensor1, tensor2, value, self_ref.out);
}

ACLNN(Addcdiv, addcdiv)(Plan& plan, const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
                        const Scalar& value, const Out& out) {
  const Dtype dtype = check_terms({self, tensor1, tensor2}, kReals | Dtypes{Dtype::i64}, out);
  require_implemented(kReals.has(dtype), "a quotient of {} tensors in this sum", dtype);
  map_result(plan, Formula::add_quotient, dtype, {self, tensor1, tensor2, value}, out);
}

ACLNN(InplaceAddcdiv, addcdiv)(Plan& plan, const InOut& self_ref, const Tensor& tensor1, const Tensor& tensor2,
                               const Scalar& value) {
  Addcdiv(plan, self_ref.in, tensor1, tensor2, value, self_ref.out);
}

ACLNN(PowTensorTensor, pow_tensor_tensor)(Plan& plan, const Tensor& self, const Tensor& exponent, const Out& out) {
  map_result(plan, Formula::power, check_terms({self, exponent}, kOperands, out), {self, exponent}, out);
}

ACLNN(InplacePowTensorTensor, pow_tensor_tensor)(Plan& plan, const InOut& self_ref, const Tensor& exponent) {
  PowTensorTensor(plan, self_ref.in, exponent, self_ref.out);
}

// The exponents that have quicker formulas are PyTorch's, so the results for zeros and infinities are too.
ACLNN(PowTensorScalar, pow)(Plan& plan, const Tensor& self, const Scalar& exponent, const Out& out) {
  const Dtype dtype = check_terms({self, exponent}, kOperands, out);
  require((kReals | kComplex).has(dtype) || exponent.integer >= 0, "exponent is {}; integers have no negative powers",
          exponent.integer);
  if (exponent.real == 1) return map_result(plan, Formula::multiply, dtype, {self, 1}, out);
  if (exponent.real == 2) return map_result(plan, Formula::multiply, dtype, {self, self}, out);
  if (exponent.real == 3) return map_result(plan, Formula::cube, dtype, {self}, out);
  if (exponent.real == 0.5) return map_result(plan, Formula::sqrt, dtype, {self}, out);
  if (exponent.real == -0.5) return map_result(plan, Formula::rsqrt, dtype, {self}, out);
  if (exponent.real == -1) return map_result(plan, Formula::divide, dtype, {1, self}, out);
  map_result(plan, Formula::power, dtype, {self, exponent}, out);
}

ACLNN(InplacePowTensorScalar, pow)(Plan& plan, const InOut& self_ref, const Scalar& exponent) {
  PowTensorScalar(plan, self_ref.in, exponent, self_ref.out);
}

ACLNN(PowScalarTensor, pow)(Plan& plan, const Scalar& self, const Tensor& exponent, const Out& out) {
  map_result(plan, Formula::power, check_terms({self, exponent}, kOperands, out), {self, exponent}, out);
}

ACLNN(Sum, sum)(Plan& plan, Tensors tensors, const Out& out) {
  require_dtype(out, {Dtype::f32, Dtype::f16, Dtype::i8, Dtype::u8, Dtype::i32});
  require(!tensors.empty(), "tensors is an empty list");
  Tensor all = tensors[0];
  for (const Tensor& tensor : tensors) {
    uncanny::require(static_cast<bool>(tensor), Status::op_null_parameter, "a member of tensors is null");
    require_same_dtype(tensor, out);
    all.shape = broadcast_shape(all, tensor);
  }
  require_shape(out, all.shape);
  if (tensors.size() == 1) return plan.copy(tensors[0], out);
  const Tensor partial = tensors.size() > 2 && out.dtype == Dtype::f16 ? plan.temporary(out.shape, Dtype::f32) : out;
  for (size_t i = 1; i < tensors.size(); ++i) {
    map(plan, Formula::add, out.dtype, {i == 1 ? tensors[0] : partial, tensors[i], 1},
        i + 1 == tensors.size() ? out : partial);
  }
}

}  // namespace uncanny::ops
