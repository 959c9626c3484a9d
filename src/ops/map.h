// Elementwise steps, and the checks that elementwise operators share.
#pragma once

#include "ops/checks.h"
#include "primitives/map.h"

namespace uncanny::ops {

using prim::Formula;

// An operand of a formula. It lasts only as long as the expression that it is made in.
struct Term {
  // NOLINTBEGIN(google-explicit-constructor)
  Term(const Tensor& tensor) : tensor(&tensor) {}
  Term(const Scalar& scalar) : scalar(scalar) {}
  Term(double number) : scalar(number) {}
  // NOLINTEND(google-explicit-constructor)

  const Tensor* tensor = nullptr;
  Scalar scalar;
};

// The narrowest of Map's compute types that holds every value of a dtype. UINT64 goes as the bits of an INT64.
Dtype compute_type(Dtype dtype);

// Computes as if in `dtype`, though short floats are rounded only at the end. Tensors are broadcast to the output.
// Only a few formulas take complex numbers; the others refuse them as not implemented.
void map(Plan& plan, Formula formula, Dtype dtype, std::initializer_list<Term> terms, const Tensor& out);

// Checks the dtypes of the tensors, and that `out` has the shape that they broadcast to. It returns their
// common type, in which a scalar counts as PyTorch says.
Dtype check_terms(std::initializer_list<Term> terms, Dtypes allowed, const Tensor& out);

// What a function with real results, such as a quotient, gives for operands of a dtype.
inline Dtype real_type(Dtype dtype) { return (kReals | kComplex).has(dtype) ? dtype : Dtype::f32; }

// Checks that `out` can hold a result of `dtype`, and then maps.
void map_result(Plan& plan, Formula formula, Dtype dtype, std::initializer_list<Term> terms, const Tensor& out);

// The checks and the step of a function whose result is real: integers give FLOAT.
void map_real_function(Plan& plan, Formula formula, std::initializer_list<Term> terms, const Tensor& out);

// For an operator whose `out` has the shape and the dtype of `self`.
void require_alike(const Tensor& self, Dtypes allowed, const Tensor& out);

}  // namespace uncanny::ops
