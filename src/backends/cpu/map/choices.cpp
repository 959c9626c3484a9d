// The formulas that compare and choose.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/map/choices.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/map/define-inl.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::mapping {
namespace {

void define_all(FormulaTable& table) {
  // clang-format off
  constexpr Traits comparison = {.types = numbers, .tensors = 2, .decides = true};
  define<Formula::equal, comparison>(table, UNCANNY_FORMULA(auto a, auto b) { return hn::Eq(a, b); });
  // Highway's Ne is false for NaN.
  define<Formula::unequal, comparison>(table, UNCANNY_FORMULA(auto a, auto b) { return hn::Not(hn::Eq(a, b)); });
  define<Formula::less, comparison>(table, UNCANNY_FORMULA(auto a, auto b) { return hn::Lt(a, b); });
  define<Formula::less_equal, comparison>(table, UNCANNY_FORMULA(auto a, auto b) { return hn::Le(a, b); });

  define<Formula::select, {.types = numbers, .tensors = 3, .selects = true, .cost = 1}>(table,
    UNCANNY_FORMULA(auto condition, auto a, auto b) { return hn::IfThenElse(condition, a, b); });
  define<Formula::clamp, {.types = numbers, .scalars = 2}>(table,
    UNCANNY_FORMULA(auto x, auto low, auto high) { return maximum(low, minimum(high, x)); });
  define<Formula::threshold, {.types = numbers, .scalars = 2}>(table,
    UNCANNY_FORMULA(auto x, auto threshold, auto value) { return hn::IfThenElse(hn::Le(x, threshold), value, x); });
  // clang-format on
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::mapping
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
HWY_EXPORT_T(definers, mapping::define_all);
void define_choices(FormulaTable& table) { HWY_DYNAMIC_DISPATCH_T(definers)(table); }
}  // namespace uncanny::cpu
#endif
