// Complex numbers.
#include "ops/complex.h"

namespace uncanny::ops {
namespace {

// A tensor's parts, or a scalar and 0.
class Number {
 public:
  Number(Plan& plan, const Term& term, Dtype dtype) : scalar_(term.scalar) {
    if (term.tensor != nullptr) parts_ = parts_of(plan.cast(*term.tensor, dtype));
  }

  bool is_scalar() const { return !parts_[0]; }
  Term operator[](int part) const { return is_scalar() ? Term(part == 0 ? scalar_ : Scalar()) : Term(parts_[part]); }

 private:
  std::array<Tensor, 2> parts_;
  Scalar scalar_;
};

Dtype part_type(Dtype dtype) { return dtype == Dtype::c128 ? Dtype::f64 : Dtype::f32; }

// With a `sign` of -1, by the conjugate of b.
void multiply(Plan& plan, const Number& a, const Term& b_real, const Term& b_imag, double sign,
              const std::array<Tensor, 2>& out) {
  const Dtype dtype = out[0].dtype;
  // Each product is rounded, so that a number times its conjugate is real.
  const Tensor first = plan.temporary(out[0].shape, dtype), second = plan.temporary(out[0].shape, dtype);
  for (const int part : {0, 1}) {
    map(plan, Formula::multiply, dtype, {a[part], b_real}, first);
    map(plan, Formula::multiply, dtype, {a[1 - part], b_imag}, second);
    map(plan, Formula::add, dtype, {first, second, part == 0 ? -sign : sign}, out[part]);
  }
}

// By the divisor's direction and then its size, so that no square overflows.
void divide(Plan& plan, const Number& a, const Number& b, const std::array<Tensor, 2>& out) {
  const Dtype dtype = out[0].dtype;
  const auto temporary = [&] { return plan.temporary(out[0].shape, dtype); };
  const Tensor size = temporary();
  const std::array unit = {temporary(), temporary()};
  map(plan, Formula::hypot, dtype, {b[0], b[1]}, size);
  for (const int part : {0, 1}) map(plan, Formula::divide, dtype, {b[part], size}, unit[part]);
  multiply(plan, a, unit[0], unit[1], -1, out);
  for (const Tensor& part : out) map(plan, Formula::divide, dtype, {part, size}, part);
}

// The number of size 1 in the same direction, or 0.
void direction(Plan& plan, const Number& a, const std::array<Tensor, 2>& out) {
  const Dtype dtype = out[0].dtype;
  const Tensor size = plan.temporary(out[0].shape, dtype);
  map(plan, Formula::hypot, dtype, {a[0], a[1]}, size);
  map(plan, Formula::threshold, dtype, {size, 0.0, 1}, size);
  for (const int part : {0, 1}) map(plan, Formula::divide, dtype, {a[part], size}, out[part]);
}

void compare(Plan& plan, Formula formula, Dtype dtype, const Number& a, const Number& b, const Tensor& out) {
  const std::array truths = {plan.temporary(out.shape, Dtype::boolean), plan.temporary(out.shape, Dtype::boolean)};
  for (const int part : {0, 1}) map(plan, formula, part_type(dtype), {a[part], b[part]}, truths[part]);
  map(plan, formula == Formula::equal ? Formula::bit_and : Formula::bit_or, Dtype::boolean, {truths[0], truths[1]},
      out);
}

void compute(Plan& plan, Formula formula, std::span<const Term> terms, const Tensor& out) {
  const std::array parts = parts_of(out);
  const Dtype dtype = parts[0].dtype;
  const size_t first = formula == Formula::select ? 1 : 0;
  const Number a(plan, terms[first], out.dtype);
  if (formula == Formula::sign) return direction(plan, a, parts);
  const Number b(plan, formula == Formula::negate ? Term(0.0) : terms[first + 1], out.dtype);
  if (formula == Formula::multiply && !b.is_scalar()) return multiply(plan, a, b[0], b[1], 1, parts);
  if (formula == Formula::divide && !b.is_scalar()) return divide(plan, a, b, parts);
  for (const int part : {0, 1}) {
    if (formula == Formula::negate) {
      map(plan, formula, dtype, {a[part]}, parts[part]);
    } else if (formula == Formula::add) {
      map(plan, formula, dtype, {a[part], b[part], terms[2]}, parts[part]);
    } else if (formula == Formula::select) {
      map(plan, formula, dtype, {terms[0], a[part], b[part]}, parts[part]);
    } else {
      map(plan, formula, dtype, {a[part], b[0]}, parts[part]);
    }
  }
}

// Checks the two real operands that `out` is made from.
std::array<Tensor, 2> parts_to_make(const Tensor& first, const Tensor& second, const Tensor& out) {
  check_terms({first, second}, kReals, out);
  require_dtype(out, kComplex);
  return parts_of(out);
}

}  // namespace

std::array<Tensor, 2> parts_of(const Tensor& tensor) {
  Tensor real = tensor;
  real.dtype = part_type(tensor.dtype);
  real.offset *= 2;
  for (int axis = 0; axis < real.rank(); ++axis) real.strides[axis] *= 2;
  Tensor imag = real;
  ++imag.offset;
  return {real, imag};
}

void map_complex(Plan& plan, Formula formula, std::span<const Term> terms, const Tensor& complex, const Tensor& out) {
  Dtype dtype = complex.dtype;
  for (const Term& term : terms) {
    if (term.tensor != nullptr) dtype = promoted(dtype, term.tensor->dtype);
  }
  if (formula == Formula::equal || formula == Formula::unequal) {
    return compare(plan, formula, dtype, {plan, terms[0], dtype}, {plan, terms[1], dtype}, out);
  }
  constexpr Formula kKnown[] = {Formula::negate,   Formula::sign,   Formula::add,
                                Formula::multiply, Formula::divide, Formula::select};
  require_implemented(std::ranges::count(kKnown, formula) != 0, "this function of the complex numbers of {}",
                      complex.name);
  compute(plan, formula, terms, out.dtype == dtype ? out : plan.contiguous_output(out, dtype));
}

ACLNN(Complex, complex)(Plan& plan, const Tensor& real, const Tensor& imag, const Out& out) {
  const std::array parts = parts_to_make(real, imag, out);
  plan.copy(real, parts[0]);
  plan.copy(imag, parts[1]);
}

ACLNN(Polar, polar)(Plan& plan, const Tensor& input, const Tensor& angle, const Out& out) {
  const std::array parts = parts_to_make(input, angle, out);
  const Dtype dtype = parts[0].dtype;
  const Tensor unit = plan.temporary(angle.shape, dtype);
  for (const int part : {0, 1}) {
    map(plan, part == 0 ? Formula::cos : Formula::sin, dtype, {angle}, unit);
    map(plan, Formula::multiply, dtype, {input, unit}, parts[part]);
  }
}

ACLNN(AngleV2, angle_v2)(Plan& plan, const Tensor& x, const Out& out) {
  if (!kComplex.has(x.dtype)) return map_real_function(plan, Formula::angle, {x}, out);
  const auto [real, imag] = parts_of(x);
  map_real_function(plan, Formula::atan2, {imag, real}, out);
}

}  // namespace uncanny::ops
