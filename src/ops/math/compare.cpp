// Comparisons. Their truths are 0 and 1 in any dtype.
#include <limits>

#include "ops/map.h"
#include "ops/math/scalars.h"

namespace uncanny::ops {
namespace {

// A short float is compared with the nearest of its own kind, so that a half that was made from 0.1 equals 0.1.
Term rounded(Plan& plan, const Term& term, Dtype dtype, Tensor& storage) {
  if (dtype != Dtype::f16 && dtype != Dtype::bf16) return term;
  if (term.tensor != nullptr) return term.tensor->dtype == dtype ? term : storage = plan.cast(*term.tensor, dtype);
  return nearest_in(dtype, term.scalar);
}

void compare(Plan& plan, Formula formula, const Term& a, const Term& b, const Tensor& out) {
  const Dtype dtype = check_terms({a, b}, kAnyDtype, out);
  require_implemented(dtype != Dtype::u64 || formula == Formula::equal || formula == Formula::unequal,
                      "the order of UINT64");
  const int64_t whole = (a.tensor == nullptr ? a : b).scalar.integer;
  const bool is_too_wide = !kReals.has(dtype) && whole != static_cast<int32_t>(whole);
  Tensor storage;  // at most one of the two is not of the common type
  map(plan, formula, is_too_wide ? Dtype::i64 : compute_type(dtype),
      {rounded(plan, a, dtype, storage), rounded(plan, b, dtype, storage)}, out);
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

ACLNN(EqTensor, eq_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  compare(plan, Formula::equal, self, other, out);
}

ACLNN(InplaceEqTensor, eq_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  EqTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(EqScalar, eq_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  compare(plan, Formula::equal, self, other, out);
}

ACLNN(InplaceEqScalar, eq_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  EqScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(NeTensor, ne_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  compare(plan, Formula::unequal, self, other, out);
}

ACLNN(InplaceNeTensor, ne_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  NeTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(NeScalar, ne_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  compare(plan, Formula::unequal, self, other, out);
}

ACLNN(InplaceNeScalar, ne_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  NeScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(LtTensor, lt_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  compare(plan, Formula::less, self, other, out);
}

ACLNN(InplaceLtTensor, lt_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  LtTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(LtScalar, lt_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  compare(plan, Formula::less, self, other, out);
}

ACLNN(InplaceLtScalar, lt_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  LtScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(LeTensor, le_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  compare(plan, Formula::less_equal, self, other, out);
}

ACLNN(InplaceLeTensor, le_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  LeTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(LeScalar, le_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  compare(plan, Formula::less_equal, self, other, out);
}

ACLNN(InplaceLeScalar, le_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  LeScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(GtTensor, gt_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  compare(plan, Formula::less, other, self, out);
}

ACLNN(InplaceGtTensor, gt_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  GtTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(GtScalar, gt_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  compare(plan, Formula::less, other, self, out);
}

ACLNN(InplaceGtScalar, gt_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  GtScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(GeTensor, ge_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  compare(plan, Formula::less_equal, other, self, out);
}

ACLNN(InplaceGeTensor, ge_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  GeTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(GeScalar, ge_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  compare(plan, Formula::less_equal, other, self, out);
}

ACLNN(InplaceGeScalar, ge_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  GeScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(LogicalNot, logical_not)(Plan& plan, const Tensor& self, const Out& out) {
  if (self.dtype != Dtype::boolean) return compare(plan, Formula::equal, self, Scalar::whole(0, Dtype::boolean), out);
  map(plan, Formula::bit_xor, check_terms({self}, kBool, out), {self, 1}, out);
}

ACLNN(InplaceLogicalNot, logical_not)(Plan& plan, const InOut& self_ref) {
  LogicalNot(plan, self_ref.in, self_ref.out);
}

ACLNN(IsFinite, isfinite)(Plan& plan, const Tensor& self, const Out& out) {
  map(plan, Formula::is_finite, real_type(check_terms({self}, kAnyDtype, out)), {self}, out);
}

ACLNN(IsPosInf, isposinf)(Plan& plan, const Tensor& self, const Out& out) {
  compare(plan, Formula::equal, self, kInfinity, out);
}

ACLNN(IsNegInf, isneginf)(Plan& plan, const Tensor& self, const Out& out) {
  compare(plan, Formula::equal, self, -kInfinity, out);
}

ACLNN(Signbit, signbit)(Plan& plan, const Tensor& self, const Out& out) {
  map(plan, Formula::has_sign_bit, check_terms({self}, kAnyDtype - kComplex - Dtypes{Dtype::u64}, out), {self}, out);
}

ACLNN(IsClose, isclose)(Plan& plan, const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan,
                        const Out& out) {
  const Dtype dtype = real_type(check_terms({self, other}, kAnyDtype, out));
  map(plan, Formula::is_close, dtype, {self, other, rtol, atol, equal_nan ? 1 : 0}, out);
}

}  // namespace uncanny::ops
