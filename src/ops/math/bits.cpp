// Bitwise and logical operators, and others of integers alone.
#include "ops/map.h"

namespace uncanny::ops {
namespace {

constexpr Dtypes kWholes = kIntegers | kWideUnsigned | kBool;

void on_bits(Plan& plan, Formula formula, const Tensor& self, const Term& other, const Tensor& out,
             Dtypes allowed = kWholes) {
  const Dtype dtype = check_terms({self, other}, allowed, out);
  require(!kReals.has(dtype), "other is {}; it must be an integer", other.scalar.dtype);
  map_result(plan, formula, dtype, {self, other}, out);
}

// An element is true if it is not zero, and a truth is 0 or 1 in any dtype.
void on_truths(Plan& plan, Formula formula, const Tensor& self, const Tensor& other, const Tensor& out) {
  for (const Tensor* operand : {&self, &other}) require_dtype(*operand, kAnyDtype);
  on_bits(plan, formula, plan.cast(self, Dtype::boolean), plan.cast(other, Dtype::boolean), out);
}

}  // namespace

ACLNN(BitwiseAndTensor, bitwise_and_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_bits(plan, Formula::bit_and, self, other, out);
}

ACLNN(InplaceBitwiseAndTensor, bitwise_and_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  BitwiseAndTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(BitwiseAndScalar, bitwise_and_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  on_bits(plan, Formula::bit_and, self, other, out);
}

ACLNN(InplaceBitwiseAndScalar, bitwise_and_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  BitwiseAndScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(BitwiseOrTensor, bitwise_or_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_bits(plan, Formula::bit_or, self, other, out);
}

ACLNN(InplaceBitwiseOrTensor, bitwise_or_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  BitwiseOrTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(BitwiseOrScalar, bitwise_or_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  on_bits(plan, Formula::bit_or, self, other, out);
}

ACLNN(InplaceBitwiseOrScalar, bitwise_or_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  BitwiseOrScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(BitwiseXorTensor, bitwise_xor_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_bits(plan, Formula::bit_xor, self, other, out);
}

ACLNN(InplaceBitwiseXorTensor, bitwise_xor_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  BitwiseXorTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(BitwiseXorScalar, bitwise_xor_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  on_bits(plan, Formula::bit_xor, self, other, out);
}

ACLNN(InplaceBitwiseXorScalar, bitwise_xor_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  BitwiseXorScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(BitwiseNot, bitwise_not)(Plan& plan, const Tensor& self, const Out& out) {
  require_alike(self, kWholes, out);
  map(plan, Formula::bit_xor, self.dtype, {self, self.dtype == Dtype::boolean ? 1 : -1}, out);
}

ACLNN(LogicalAnd, logical_and)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_truths(plan, Formula::bit_and, self, other, out);
}

ACLNN(InplaceLogicalAnd, logical_and)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  LogicalAnd(plan, self_ref.in, other, self_ref.out);
}

ACLNN(LogicalOr, logical_or)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_truths(plan, Formula::bit_or, self, other, out);
}

ACLNN(InplaceLogicalOr, logical_or)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  LogicalOr(plan, self_ref.in, other, self_ref.out);
}

ACLNN(LogicalXor, logical_xor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_truths(plan, Formula::bit_xor, self, other, out);
}

ACLNN(LeftShift, left_shift)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_bits(plan, Formula::shift_left, self, other, out);
}

ACLNN(LeftShifts, left_shift)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  on_bits(plan, Formula::shift_left, self, other, out);
}

ACLNN(RightShift, right_shift)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_bits(plan, Formula::shift_right, self, other, out, kWholes - Dtypes{Dtype::u64});
}

ACLNN(Gcd, gcd)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  on_bits(plan, Formula::gcd, self, other, out, kIntegers);
}

}  // namespace uncanny::ops
