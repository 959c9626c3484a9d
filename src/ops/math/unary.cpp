// Functions of one number.
#include "ops/map.h"

namespace uncanny::ops {
namespace {

// Integers give FLOAT.
void real_function(Plan& plan, Formula formula, const Tensor& self, const Tensor& out) {
  map_result(plan, formula, real_type(check_terms({self}, kNumbers | kBool | kComplex, out)), {self}, out);
}

}  // namespace

ACLNN(Abs, abs)(Plan& plan, const Tensor& self, const Out& out) {
  require_implemented(!kComplex.has(self.dtype), "the magnitude of complex numbers");
  require_alike(self, kNumbers | kBool, out);
  map(plan, Formula::abs, self.dtype, {self}, out);
}

ACLNN(Neg, neg)(Plan& plan, const Tensor& self, const Out& out) {
  require_alike(self, kNumbers | kComplex, out);
  map(plan, Formula::negate, self.dtype, {self}, out);
}

ACLNN(InplaceNeg, neg)(Plan& plan, const InOut& self_ref) { Neg(plan, self_ref.in, self_ref.out); }

ACLNN(Sign, sign)(Plan& plan, const Tensor& self, const Out& out) {
  require_alike(self, kNumbers | kBool | kComplex, out);
  map(plan, Formula::sign, self.dtype, {self}, out);
}

ACLNN(Sqrt, sqrt)(Plan& plan, const Tensor& self, const Out& out) { real_function(plan, Formula::sqrt, self, out); }

ACLNN(InplaceSqrt, sqrt)(Plan& plan, const InOut& self_ref) { Sqrt(plan, self_ref.in, self_ref.out); }

ACLNN(Exp, exp)(Plan& plan, const Tensor& self, const Out& out) { real_function(plan, Formula::exp, self, out); }

ACLNN(InplaceExp, exp)(Plan& plan, const InOut& self_ref) { Exp(plan, self_ref.in, self_ref.out); }

ACLNN(Log, log)(Plan& plan, const Tensor& self, const Out& out) { real_function(plan, Formula::log, self, out); }

ACLNN(InplaceLog, log)(Plan& plan, const InOut& self_ref) { Log(plan, self_ref.in, self_ref.out); }

ACLNN(Sin, sin)(Plan& plan, const Tensor& self, const Out& out) { real_function(plan, Formula::sin, self, out); }

ACLNN(InplaceSin, sin)(Plan& plan, const InOut& self_ref) { Sin(plan, self_ref.in, self_ref.out); }

ACLNN(Cos, cos)(Plan& plan, const Tensor& self, const Out& out) { real_function(plan, Formula::cos, self, out); }

ACLNN(InplaceCos, cos)(Plan& plan, const InOut& self_ref) { Cos(plan, self_ref.in, self_ref.out); }

ACLNN(Tanh, tanh)(Plan& plan, const Tensor& self, const Out& out) { real_function(plan, Formula::tanh, self, out); }

ACLNN(InplaceTanh, tanh)(Plan& plan, const InOut& self_ref) { Tanh(plan, self_ref.in, self_ref.out); }

ACLNN(Sigmoid, sigmoid)(Plan& plan, const Tensor& self, const Out& out) {
  real_function(plan, Formula::sigmoid, self, out);
}

ACLNN(InplaceSigmoid, sigmoid)(Plan& plan, const InOut& self_ref) { Sigmoid(plan, self_ref.in, self_ref.out); }

}  // namespace uncanny::ops
