// The activations of neural networks.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/map/activations.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/map/define-inl.h"
#include "simd/doubles-inl.h"
#include "simd/rough-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::mapping {
namespace {

void define_all(FormulaTable& table) {
  // clang-format off
  define<Formula::sigmoid, {.types = reals, .cost = 8}>(table,
    UNCANNY_FORMULA(auto x) { return plain_gated(like(x, 1), x); },
    UNCANNY_FORMULA(auto x) { return rough::sigmoid(x); });
  define<Formula::silu, {.cost = 8}>(table,
    UNCANNY_FORMULA(auto x) { return plain_gated(x, x); },
    UNCANNY_FORMULA(auto x) { return rough::silu(x); });
  define<Formula::swiglu, {.tensors = 2, .cost = 8}>(table,
    UNCANNY_FORMULA(auto a, auto b) { return hn::Mul(plain_gated(a, a), b); },
    UNCANNY_FORMULA(auto a, auto b) { return hn::Mul(rough::silu(a), b); });
  define<Formula::gelu, {.cost = 10}>(table,
    UNCANNY_FORMULA(auto x) { return gelu(x); },
    UNCANNY_FORMULA(auto x) { return rough::gelu(x); });
  define<Formula::tanh_gelu, {.cost = 10}>(table,
    UNCANNY_FORMULA(auto x) { return plain_gated(x, hn::Mul(x, tanh_gelu_beta(x))); },
    UNCANNY_FORMULA(auto x) { return rough::tanh_gelu(x); });

  define<Formula::leaky_relu, {.types = reals, .scalars = 1}>(table,
    UNCANNY_FORMULA(auto x, auto slope) { return hn::MaskedMulOr(x, hn::Le(x, like(x, 0)), x, slope); });
  define<Formula::hardsigmoid, {}>(table, UNCANNY_FORMULA(auto x) { return hard_sigmoid(x); });
  define<Formula::hardswish, {}>(table, UNCANNY_FORMULA(auto x) { return hn::Mul(x, hard_sigmoid(x)); });

  define<Formula::elu, {.scalars = 3, .cost = 10, .has_short_loops = false}>(table,
    UNCANNY_FORMULA(auto x, auto outer, auto scale, auto inner) {
      const auto curve = hn::Mul(outer, exponential_less_one(hn::Mul(inner, x)));
      return hn::MaskedMulOr(curve, hn::Gt(x, like(x, 0)), x, scale);
    });
  define<Formula::softplus, {.scalars = 2, .cost = 12, .has_short_loops = false}>(table,
    UNCANNY_FORMULA(auto x, auto beta, auto threshold) {
      const auto scaled = hn::Mul(x, beta);
      return hn::IfThenElse(hn::Gt(scaled, threshold), x, hn::Div(softplus(scaled), beta));
    });
  // clang-format on
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::mapping
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
HWY_EXPORT_T(definers, mapping::define_all);
void define_activations(FormulaTable& table) { HWY_DYNAMIC_DISPATCH_T(definers)(table); }
}  // namespace uncanny::cpu
#endif
