// Exponentials, logarithms, powers and trigonometry.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/map/functions.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/map/define-inl.h"
#include "simd/doubles-inl.h"
#include "simd/powers-inl.h"
#include "simd/rough-inl.h"
#include "simd/trigonometry-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::mapping {
namespace {

void define_all(FormulaTable& table) {
  // clang-format off
  define<Formula::exp, {.types = reals, .cost = 6}>(table, UNCANNY_FORMULA(auto x) { return exponential(x); });
  define<Formula::log, {.types = reals, .cost = 12}>(table, UNCANNY_FORMULA(auto x) { return logarithm(x); });
  define<Formula::tanh, {.types = reals, .cost = 8}>(table,
    UNCANNY_FORMULA(auto x) { return plain_tanh(x); },
    UNCANNY_FORMULA(auto x) { return rough::hyperbolic_tangent(x); });

  constexpr Traits circular = {.types = reals, .cost = 12, .has_short_loops = false};
  define<Formula::sin, circular>(table, UNCANNY_FORMULA(auto x) { return sine(x); });
  define<Formula::cos, circular>(table, UNCANNY_FORMULA(auto x) { return cosine(x); });

  define<Formula::power, {.types = numbers, .tensors = 2, .cost = 48, .has_short_loops = false}>(table,
    UNCANNY_FORMULA(auto base, auto exponent) {
      if constexpr (is_real<hn::TFromV<decltype(base)>>) return power(base, exponent);
      else return integer_power(base, exponent);
    });
  // clang-format on
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::mapping
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
HWY_EXPORT_T(definers, mapping::define_all);
void define_functions(FormulaTable& table) { HWY_DYNAMIC_DISPATCH_T(definers)(table); }
}  // namespace uncanny::cpu
#endif
