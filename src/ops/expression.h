// Arithmetic in FLOAT, written as it reads. Each operation is a step with a temporary, so this is for operators whose
// tensors are small.
#pragma once

#include "ops/map.h"

namespace uncanny::ops {

class Expression {
 public:
  Expression(Plan& plan, const Tensor& tensor) : plan_(&plan), tensor_(tensor) {}
  Expression(double number) : number_(number) {}  // NOLINT(google-explicit-constructor)

  // Operands are broadcast. At least one must be a tensor.
  template <typename... Operands>
  static Expression of(Formula formula, const Operands&... operands) {
    static_assert(sizeof...(operands) <= 4);
    return apply(formula, {Expression(operands)...});
  }

  const Tensor& tensor() const { return tensor_; }
  // Broadcasts and converts.
  void store(const Tensor& out) const;

 private:
  static Expression apply(Formula formula, std::initializer_list<Expression> operands);

  Plan* plan_ = nullptr;
  Tensor tensor_;
  double number_ = 0;
};

// Comparisons give 0 or 1, so a product is "and" and a maximum is "or".
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression operator<(const Expression& a, const Expression& b);
Expression operator>(const Expression& a, const Expression& b);
Expression max(const Expression& a, const Expression& b);
Expression min(const Expression& a, const Expression& b);
Expression where(const Expression& condition, const Expression& a, const Expression& b);

}  // namespace uncanny::ops
