// The loops of the formulas in backends/formulas/wholes-inl.h.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/map/wholes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/map/define-inl.h"
#include "simd/doubles-inl.h"
#include "simd/integers-inl.h"
#include "simd/powers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::mapping {
namespace {

#include "backends/formulas/wholes-inl.h"

void define_all(FormulaTable& table) { define_included(table); }

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::mapping
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
HWY_EXPORT_T(definers, mapping::define_all);
void define_wholes(FormulaTable& table) { HWY_DYNAMIC_DISPATCH_T(definers)(table); }
}  // namespace uncanny::cpu
#endif
