// Real functions of two numbers.
#include <numbers>

#include "ops/map.h"

namespace uncanny::ops {

ACLNN(Atan2, atan2)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  map_real_function(plan, Formula::atan2, {self, other}, out);
}

ACLNN(InplaceAtan2, atan2)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  Atan2(plan, self_ref.in, other, self_ref.out);
}

ACLNN(LogAddExp, logaddexp)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  map_real_function(plan, Formula::log_add_exp, {self, other, 1}, out);
}

ACLNN(LogAddExp2, logaddexp2)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  map_real_function(plan, Formula::log_add_exp, {self, other, std::numbers::ln2}, out);
}

ACLNN(XLogYTensor, xlogy_tensor)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  map_real_function(plan, Formula::xlogy, {self, other}, out);
}

ACLNN(InplaceXLogYTensor, xlogy_tensor)(Plan& plan, const InOut& self_ref, const Tensor& other) {
  XLogYTensor(plan, self_ref.in, other, self_ref.out);
}

ACLNN(XLogYScalarOther, xlogy_scalar_other)(Plan& plan, const Tensor& self, const Scalar& other, const Out& out) {
  map_real_function(plan, Formula::xlogy, {self, other}, out);
}

ACLNN(InplaceXLogYScalarOther, xlogy_scalar_other)(Plan& plan, const InOut& self_ref, const Scalar& other) {
  XLogYScalarOther(plan, self_ref.in, other, self_ref.out);
}

ACLNN(XLogYScalarSelf, xlogy_scalar_self)(Plan& plan, const Scalar& self, const Tensor& other, const Out& out) {
  map_real_function(plan, Formula::xlogy, {self, other}, out);
}

ACLNN(Lerp, lerp_tensor)(Plan& plan, const Tensor& self, const Tensor& end, const Tensor& weight, const Out& out) {
  map_result(plan, Formula::lerp, check_terms({self, end, weight}, kReals, out), {self, end, weight}, out);
}

ACLNN(InplaceLerp, lerp_tensor)(Plan& plan, const InOut& self_ref, const Tensor& end, const Tensor& weight) {
  Lerp(plan, self_ref.in, end, weight, self_ref.out);
}

ACLNN(Lerps, lerp_scalar)(Plan& plan, const Tensor& self, const Tensor& end, const Scalar& weight, const Out& out) {
  map_result(plan, Formula::lerp, check_terms({self, end, weight}, kReals, out), {self, end, weight}, out);
}

ACLNN(InplaceLerps, lerp_scalar)(Plan& plan, const InOut& self_ref, const Tensor& end, const Scalar& weight) {
  Lerps(plan, self_ref.in, end, weight, self_ref.out);
}

}  // namespace uncanny::ops
