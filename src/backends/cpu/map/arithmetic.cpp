// The formulas that take only a few operations.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/map/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/map/define-inl.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::mapping {
namespace {

void define_all(FormulaTable& table) {
  // clang-format off
  define<Formula::abs, {.types = numbers}>(table, UNCANNY_FORMULA(auto x) { return hn::Abs(x); });
  define<Formula::negate, {.types = numbers}>(table, UNCANNY_FORMULA(auto x) { return hn::Neg(x); });
  define<Formula::relu, {.types = numbers}>(table, UNCANNY_FORMULA(auto x) { return relu(x); });
  define<Formula::cube, {.types = numbers}>(table, UNCANNY_FORMULA(auto x) { return hn::Mul(hn::Mul(x, x), x); });
  define<Formula::sign, {.types = numbers}>(table, UNCANNY_FORMULA(auto x) {
    return hn::IfThenElse(hn::Gt(x, like(x, 0)), like(x, 1), hn::IfThenElseZero(hn::Lt(x, like(x, 0)), like(x, -1)));
  });
  define<Formula::add, {.types = numbers, .tensors = 2, .scalars = 1}>(table,
    UNCANNY_FORMULA(auto a, auto b, auto alpha) { return hn::MulAdd(b, alpha, a); });
  define<Formula::multiply, {.types = numbers, .tensors = 2}>(table,
    UNCANNY_FORMULA(auto a, auto b) { return hn::Mul(a, b); });
  define<Formula::divide, {.types = reals, .tensors = 2}>(table,
    UNCANNY_FORMULA(auto a, auto b) { return hn::Div(a, b); });
  define<Formula::add_quotient, {.types = reals, .tensors = 3, .scalars = 1, .cost = 4}>(table,
    UNCANNY_FORMULA(auto x, auto a, auto b, auto scale) { return hn::Add(x, hn::Div(hn::Mul(scale, a), b)); });
  define<Formula::sqrt, {.types = reals, .cost = 4}>(table, UNCANNY_FORMULA(auto x) { return hn::Sqrt(x); });
  define<Formula::rsqrt, {.types = reals, .cost = 8}>(table,
    UNCANNY_FORMULA(auto x) { return hn::Div(like(x, 1), hn::Sqrt(x)); });
  // clang-format on
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::mapping
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
HWY_EXPORT_T(definers, mapping::define_all);
void define_arithmetic(FormulaTable& table) { HWY_DYNAMIC_DISPATCH_T(definers)(table); }
}  // namespace uncanny::cpu
#endif
