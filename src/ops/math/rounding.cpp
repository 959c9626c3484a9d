// Rounding, and the quotients and remainders that come of it.
#include <cmath>

#include "ops/map.h"

namespace uncanny::ops {
namespace {

void round_with(Plan& plan, Formula formula, const Tensor& self, const Tensor& out) {
  require_alike(self, kNumbers, out);
  if (kIntegers.has(self.dtype)) return plan.copy(self, out);
  map(plan, formula, self.dtype, {self}, out);
}

void divide(Plan& plan, Formula formula, const Term& self, const Term& other, const Tensor& out) {
  map_result(plan, formula, check_terms({self, other}, kNumbers | kBool, out), {self, other}, out);
}

void divide_in_mode(Plan& plan, const Tensor& self, const Term& other, int mode, const Tensor& out) {
  require(mode >= 0 && mode <= 2, "mode is {}; it must be 0 (none), 1 (trunc) or 2 (floor)", mode);
  if (mode == 0) return map_real_function(plan, Formula::divide, {self, other}, out);
  divide(plan, mode == 1 ? Formula::trunc_divide : Formula::floor_divide, self, other, out);
}

}  // namespace

ACLNN(Floor, floor)(Plan& plan, const Tensor& self, const Out& out) { round_with(plan, Formula::floor, self, out); }

ACLNN(InplaceFloor, floor)(Plan& plan, const InOut& self_ref) { Floor(plan, self_ref.in, self_ref.out); }

ACLNN(Ceil, ceil)(Plan& plan, const Tensor& self, const Out& out) { round_with(plan, Formula::ceil, self, out); }

ACLNN(InplaceCeil, ceil)(Plan& plan, const InOut& self_ref) { Ceil(plan, self_ref.in, self_ref.out); }

ACLNN(Trunc, trunc)(Plan& plan, const Tensor& self, const Out& out) { round_with(plan, Formula::trunc, self, out); }

ACLNN(InplaceTrunc, trunc)(Plan& plan, const InOut& self_ref) { Trunc(plan, self_ref.in, self_ref.out); }

ACLNN(Round, round)(Plan& plan, const Tensor& self, const Out& out) { round_with(plan, Formula::round, self, out); }

ACLNN(InplaceRound, round)(Plan& plan, const InOut& self_ref) { Round(plan, self_ref.in, self_ref.out); }

ACLNN(RoundDecimals, round)(Plan& plan, const Tensor& self, int64_t decimals, const Out& out) {
  if (decimals == 0 || (decimals > 0 && kIntegers.has(self.dtype))) return round_with(plan, Formula::round, self, out);
  require_alike(self, kReals | kIndices, out);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  map(plan, Formula::round_scaled, kReals.has(self.dtype) ? self.dtype : Dtype::f64,
      {self, decimals > 0 ? scale : 1, decimals > 0 ? 1 : scale}, out);
}

ACLNN(InplaceRoundDecimals, round)(Plan& plan, const InOut& self_ref, int64_t decimals) {
  RoundDecimals(plan, self_ref.in, decimals, self_ref.out);
}

ACLNN(Frac, frac)(Plan& plan, const Tensor& input, const Out& out) {
  require_alike(input, kNumbers, out);
  map(plan, Formula::frac, real_type(input.dtype), {input}, out);
}

ACLNN(InplaceFrac, frac)(Plan& plan, const InOut& self_ref) { Frac(plan, self_ref.in, self_ref.out); }

ACLNN(DivMod, div)(Plan& plan, const Tensor& self, const Tensor& other, int mode, const Out& out) {
  divide_in_mode(plan, self, other, mode, out);
}

ACLNN(InplaceDivMod, div)(Plan& plan, const InOut& self_ref, const Tensor& other, int mode) {
  DivMod(plan, self_ref.in, other, mode, self_ref.out);
}

ACLNN(DivMods, div)(Plan& plan, const Tensor& self, const Scalar& other, int mode, const Out& out) {
  divide_in_mode(plan, self, other, mode, out);
}

ACLNN(InplaceDivMods, div)(Plan& plan, const InOut& self_ref, const Scalar& other, int mode) {
  DivMods(plan, self_ref.in, other, mode, self_ref.out);
}

ACLNN(FloorDivide, floor_divide)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  divide(plan, Formula::floor_divide, self, other, out);
}

ACLNN(InplaceFloorDivide, floor_divide)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  FloorDivide(plan, self_ref.in, other, self_ref.out);
}

ACLNN(FloorDivides, floor_divide)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  divide(plan, Formula::floor_divide, self, other, out);
}

ACLNN(InplaceFloorDivides, floor_divide)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  FloorDivides(plan, self_ref.in, other, self_ref.out);
}

ACLNN(FmodTensor, fmod_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  divide(plan, Formula::fmod, self, other, out);
}

ACLNN(InplaceFmodTensor, fmod_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  FmodTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(FmodScalar, fmod_scalar)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  divide(plan, Formula::fmod, self, other, out);
}

ACLNN(InplaceFmodScalar, fmod_scalar)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  FmodScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(RemainderTensorTensor, remainder)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  divide(plan, Formula::remainder, self, other, out);
}

ACLNN(InplaceRemainderTensorTensor, remainder)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  RemainderTensorTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(RemainderTensorScalar, remainder)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  divide(plan, Formula::remainder, self, other, out);
}

ACLNN(InplaceRemainderTensorScalar, remainder)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  RemainderTensorScalar(plan, self_ref.in, other, self_ref.out);
}

ACLNN(RemainderScalarTensor, remainder)(Plan& plan, const Scalar& self, const Tensor& other, const Out& out) {
  divide(plan, Formula::remainder, self, other, out);
}

}  // namespace uncanny::ops
