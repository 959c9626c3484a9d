#include "ops/expression.h"

namespace uncanny::ops {

Expression Expression::apply(Formula formula, std::initializer_list<Expression> operands) {
  Plan* plan = nullptr;
  Tensor result;
  std::vector<Term> terms;
  for (const Expression& operand : operands) {
    terms.push_back(operand.tensor_ ? Term(operand.tensor_) : Term(operand.number_));
    if (!operand.tensor_) continue;
    plan = operand.plan_;
    result.shape = broadcast_shape(result, operand.tensor_);
  }
  if (plan == nullptr) fail(Status::op_internal, "an expression has no tensor");
  result = plan->temporary(result.shape, Dtype::f32);
  if (terms.size() == 1) map(*plan, formula, Dtype::f32, {terms[0]}, result);
  if (terms.size() == 2) map(*plan, formula, Dtype::f32, {terms[0], terms[1]}, result);
  if (terms.size() == 3) map(*plan, formula, Dtype::f32, {terms[0], terms[1], terms[2]}, result);
  if (terms.size() == 4) map(*plan, formula, Dtype::f32, {terms[0], terms[1], terms[2], terms[3]}, result);
  return {*plan, result};
}

void Expression::store(const Tensor& out) const {
  require_broadcasts_to(tensor_, out.shape);
  plan_->copy(tensor_, out);
}

Expression operator+(const Expression& a, const Expression& b) { return Expression::of(Formula::add, a, b, 1.0); }
Expression operator-(const Expression& a, const Expression& b) { return Expression::of(Formula::add, a, b, -1.0); }
Expression operator*(const Expression& a, const Expression& b) { return Expression::of(Formula::multiply, a, b); }
Expression operator/(const Expression& a, const Expression& b) { return Expression::of(Formula::divide, a, b); }
Expression operator<(const Expression& a, const Expression& b) { return Expression::of(Formula::less, a, b); }
Expression operator>(const Expression& a, const Expression& b) { return b < a; }
Expression max(const Expression& a, const Expression& b) { return Expression::of(Formula::maximum, a, b); }
Expression min(const Expression& a, const Expression& b) { return Expression::of(Formula::minimum, a, b); }

Expression where(const Expression& condition, const Expression& a, const Expression& b) {
  return Expression::of(Formula::select, condition, a, b);
}

}  // namespace uncanny::ops
