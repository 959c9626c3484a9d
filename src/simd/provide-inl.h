// Enters the body of a Map instruction in the table.
#if defined(UNCANNY_SIMD_PROVIDE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_PROVIDE_INL_H
#undef UNCANNY_SIMD_PROVIDE_INL_H
#else
#define UNCANNY_SIMD_PROVIDE_INL_H
#endif

#include "ascendc/isa/fusion.h"
#include "simd/gpu_piece.h"
#include "simd/lanes-inl.h"
#include "simd/saturate.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {

#ifdef UNCANNY_PIECES
// In the bitcode build, a body also yields two pieces with no loop. The compiler's pass finds them by their names.
constexpr size_t kPartLanes = hn::MaxLanes(Floats());

template <uint16_t index, MapBody body, bool widens>
[[gnu::used, gnu::flatten]] void whole_piece(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar) {
  HWY_ASSUME(!widens || dst != a);
  body(dst, a, b, scalar, 4 * kPartLanes);
}

template <uint16_t index, MapBody body, bool widens>
[[gnu::used, gnu::flatten]] void part_piece(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count) {
  HWY_ASSUME(!widens || dst != a);
  HWY_ASSUME(count - 1 < kPartLanes);
  body(dst, a, b, scalar, count);
}
#endif

template <uint16_t index>
void map_and_saturate(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count) {
  kernels.map[index](dst, a, b, scalar, count);
  saturate_elements(isa::Opcode{index, 0}.dst(), dst, count);
}

template <isa::Op op, typename To, typename From, MapBody body>
void provide(Kernels& table) {
  constexpr isa::Opcode code = isa::Opcode::of(op, type_of<To>, type_of<From>);
  table.map[code.index] = table.saturating_map[0][code.index] = table.saturating_map[1][code.index] = body;
  if constexpr (is_real<To> && op != isa::Op::fill && op != isa::Op::copy) {
    table.saturating_map[1][code.index] = map_and_saturate<code.index>;
    if (is_short_float<To>) table.saturating_map[0][code.index] = map_and_saturate<code.index>;
  }
  offer_gpu_piece<code.index, body>();
#ifdef UNCANNY_PIECES
  if constexpr (isa::can_fuse(code)) {
    static_cast<void>(&whole_piece<code.index, body, (sizeof(To) > sizeof(From))>);
    static_cast<void>(&part_piece<code.index, body, (sizeof(To) > sizeof(From))>);
  }
#endif
}

}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
