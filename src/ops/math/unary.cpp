// Functions of one number.
#include <limits>

#include "ops/complex.h"

namespace uncanny::ops {

ACLNN(Abs, abs)(Plan& plan, const Tensor& self, const Out& out) {
  if (kComplex.has(self.dtype)) {
    const auto [real, imag] = parts_of(self);
    return map_real_function(plan, Formula::hypot, {real, imag}, out);
  }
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

ACLNN(Sqrt, sqrt)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::sqrt, {self}, out);
}

ACLNN(InplaceSqrt, sqrt)(Plan& plan, const InOut& self_ref) { Sqrt(plan, self_ref.in, self_ref.out); }

ACLNN(Exp, exp)(Plan& plan, const Tensor& self, const Out& out) { map_real_function(plan, Formula::exp, {self}, out); }

ACLNN(InplaceExp, exp)(Plan& plan, const InOut& self_ref) { Exp(plan, self_ref.in, self_ref.out); }

ACLNN(Log, log)(Plan& plan, const Tensor& self, const Out& out) { map_real_function(plan, Formula::log, {self}, out); }

ACLNN(InplaceLog, log)(Plan& plan, const InOut& self_ref) { Log(plan, self_ref.in, self_ref.out); }

ACLNN(Sin, sin)(Plan& plan, const Tensor& self, const Out& out) { map_real_function(plan, Formula::sin, {self}, out); }

ACLNN(InplaceSin, sin)(Plan& plan, const InOut& self_ref) { Sin(plan, self_ref.in, self_ref.out); }

ACLNN(Cos, cos)(Plan& plan, const Tensor& self, const Out& out) { map_real_function(plan, Formula::cos, {self}, out); }

ACLNN(InplaceCos, cos)(Plan& plan, const InOut& self_ref) { Cos(plan, self_ref.in, self_ref.out); }

ACLNN(Tanh, tanh)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::tanh, {self}, out);
}

ACLNN(InplaceTanh, tanh)(Plan& plan, const InOut& self_ref) { Tanh(plan, self_ref.in, self_ref.out); }

ACLNN(Sigmoid, sigmoid)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::sigmoid, {self}, out);
}

ACLNN(InplaceSigmoid, sigmoid)(Plan& plan, const InOut& self_ref) { Sigmoid(plan, self_ref.in, self_ref.out); }

ACLNN(Reciprocal, reciprocal)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::divide, {1, self}, out);
}

ACLNN(InplaceReciprocal, reciprocal)(Plan& plan, const InOut& self_ref) { Reciprocal(plan, self_ref.in, self_ref.out); }

ACLNN(Rsqrt, rsqrt)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::rsqrt, {self}, out);
}

ACLNN(InplaceRsqrt, rsqrt)(Plan& plan, const InOut& self_ref) { Rsqrt(plan, self_ref.in, self_ref.out); }

ACLNN(Exp2, exp2)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::exp2, {self}, out);
}

ACLNN(InplaceExp2, exp2)(Plan& plan, const InOut& self_ref) { Exp2(plan, self_ref.in, self_ref.out); }

ACLNN(Expm1, expm1)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::expm1, {self}, out);
}

ACLNN(InplaceExpm1, expm1)(Plan& plan, const InOut& self_ref) { Expm1(plan, self_ref.in, self_ref.out); }

ACLNN(Log2, log2, log)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::log2, {self}, out);
}

ACLNN(InplaceLog2, log2, log)(Plan& plan, const InOut& self_ref) { Log2(plan, self_ref.in, self_ref.out); }

ACLNN(Log10, log10)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::log10, {self}, out);
}

ACLNN(InplaceLog10, log10)(Plan& plan, const InOut& self_ref) { Log10(plan, self_ref.in, self_ref.out); }

ACLNN(Log1p, log1p)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::log1p, {self}, out);
}

ACLNN(InplaceLog1p, log1p)(Plan& plan, const InOut& self_ref) { Log1p(plan, self_ref.in, self_ref.out); }

ACLNN(Tan, tan)(Plan& plan, const Tensor& self, const Out& out) { map_real_function(plan, Formula::tan, {self}, out); }

ACLNN(InplaceTan, tan)(Plan& plan, const InOut& self_ref) { Tan(plan, self_ref.in, self_ref.out); }

ACLNN(Asin, asin)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::asin, {self}, out);
}

ACLNN(InplaceAsin, asin)(Plan& plan, const InOut& self_ref) { Asin(plan, self_ref.in, self_ref.out); }

ACLNN(Acos, acos)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::acos, {self}, out);
}

ACLNN(InplaceAcos, acos)(Plan& plan, const InOut& self_ref) { Acos(plan, self_ref.in, self_ref.out); }

ACLNN(Atan, atan)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::atan, {self}, out);
}

ACLNN(InplaceAtan, atan)(Plan& plan, const InOut& self_ref) { Atan(plan, self_ref.in, self_ref.out); }

ACLNN(Sinc, sinc)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::sinc, {self}, out);
}

ACLNN(InplaceSinc, sinc)(Plan& plan, const InOut& self_ref) { Sinc(plan, self_ref.in, self_ref.out); }

ACLNN(Sinh, sinh)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::sinh, {self}, out);
}

ACLNN(InplaceSinh, sinh)(Plan& plan, const InOut& self_ref) { Sinh(plan, self_ref.in, self_ref.out); }

ACLNN(Cosh, cosh)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::cosh, {self}, out);
}

ACLNN(InplaceCosh, cosh)(Plan& plan, const InOut& self_ref) { Cosh(plan, self_ref.in, self_ref.out); }

ACLNN(Asinh, asinh)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::asinh, {self}, out);
}

ACLNN(InplaceAsinh, asinh)(Plan& plan, const InOut& self_ref) { Asinh(plan, self_ref.in, self_ref.out); }

ACLNN(Acosh, acosh)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::acosh, {self}, out);
}

ACLNN(InplaceAcosh, acosh)(Plan& plan, const InOut& self_ref) { Acosh(plan, self_ref.in, self_ref.out); }

ACLNN(Atanh, atanh)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::atanh, {self}, out);
}

ACLNN(InplaceAtanh, atanh)(Plan& plan, const InOut& self_ref) { Atanh(plan, self_ref.in, self_ref.out); }

ACLNN(Erf, erf)(Plan& plan, const Tensor& self, const Out& out) { map_real_function(plan, Formula::erf, {self}, out); }

ACLNN(InplaceErf, erf)(Plan& plan, const InOut& self_ref) { Erf(plan, self_ref.in, self_ref.out); }

ACLNN(Erfc, erfc)(Plan& plan, const Tensor& self, const Out& out) {
  map_real_function(plan, Formula::erfc, {self}, out);
}

ACLNN(InplaceErfc, erfc)(Plan& plan, const InOut& self_ref) { Erfc(plan, self_ref.in, self_ref.out); }

ACLNN(Erfinv, erfinv)(Plan& plan, const Tensor& self, const Out& out) {
  require_dtype(self, kFloats | kIntegers | kBool);
  map_real_function(plan, Formula::erfinv, {self}, out);
}

ACLNN(InplaceErfinv, erfinv)(Plan& plan, const InOut& self_ref) { Erfinv(plan, self_ref.in, self_ref.out); }

// A negative `eps` stands for none.
ACLNN(Logit, logit)(Plan& plan, const Tensor& input, double eps, const Out& output) {
  const double low = eps < 0 ? -std::numeric_limits<double>::infinity() : eps;
  map_real_function(plan, Formula::logit, {input, low, 1 - low}, output);
}

ACLNN(LogitGrad, logit_grad)(Plan& plan, const Tensor& x, const Tensor& dy, double eps, const Out& dx) {
  const double low = std::max(eps, 0.0);
  const double outside = eps < 0 ? std::numeric_limits<double>::quiet_NaN() : 0;
  map_real_function(plan, Formula::logit_gradient, {dy, x, low, 1 - low, outside}, dx);
}

}  // namespace uncanny::ops
