// vconv_<from>2<to><mode>. The mode is r for ties to even, a for ties away, f for floor, c for ceiling, z for toward
// zero and o for odd. With none, it is r.
#pragma once

#include <type_traits>

#include "ascendc/cce/operands.h"

namespace uncanny::cce {

template <typename T>
UNCANNY_INLINE void dequantize(__ubuf__ T* dst, const __ubuf__ int16_t* src, bool per_lane, bool second_half,
                               const Layout& layout) {
  UNCANNY_TAKES(vconv_deqs162b8, T, int8_t, uint8_t);
  const uint64_t word = isa::registers().dequant_scale;
  const isa::Dequantize instruction{strided(dst, layout.dst),
                                    strided(src, layout.a),
                                    second_half,
                                    per_lane,
                                    per_lane ? field<uint64_t>(word, 0, 14) * isa::kBlockBytes : word,
                                    basic::current_lanes(layout.repeats)};
  uncanny_aiv_dequantize(&instruction);
}

}  // namespace uncanny::cce

// The name says the types, and kernels that build for the device pass pointers to others.
#define UNCANNY_CONVERSION(chips, name, op, From, To)                                                     \
  template <typename... Strides>                                                                          \
  UNCANNY_INLINE chips void name(__ubuf__ void* dst, const __ubuf__ void* src, Strides... strides) {      \
    uncanny::cce::map<To, From>(uncanny::isa::Op::op, dst, src, src, 0, uncanny::cce::unary(strides...)); \
  }

#define UNCANNY_NEAREST(chips, name, From, To) UNCANNY_CONVERSION(chips, name, cast_rint, From, To)

// `r_chips` marks the mode r, and `chips` the other four.
#define UNCANNY_DIRECTED(r_chips, chips, name, From, To)    \
  UNCANNY_CONVERSION(r_chips, name##r, cast_rint, From, To) \
  UNCANNY_CONVERSION(chips, name##a, cast_round, From, To)  \
  UNCANNY_CONVERSION(chips, name##f, cast_floor, From, To)  \
  UNCANNY_CONVERSION(chips, name##c, cast_ceil, From, To)   \
  UNCANNY_CONVERSION(chips, name##z, cast_trunc, From, To)

// `chips` marks the five that name a mode.
#define UNCANNY_ANY_MODE(chips, name, From, To) \
  UNCANNY_NEAREST(, name, From, To)             \
  UNCANNY_DIRECTED(chips, chips, name, From, To)

#define UNCANNY_DEQUANTIZE(name, per_lane, second_half)                                         \
  template <typename T, typename... Strides>                                                    \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ int16_t* src, Strides... strides) {  \
    uncanny::cce::dequantize(dst, src, per_lane, second_half, uncanny::cce::unary(strides...)); \
  }

UNCANNY_ANY_MODE(UNCANNY_NOT_ON_310P, vconv_f322f16, float, half)
UNCANNY_CONVERSION(, vconv_f322f16o, cast_odd, float, half)
UNCANNY_DIRECTED(UNCANNY_NOT_ON_310P, UNCANNY_NOT_ON_310P, vconv_f322f32, float, float)
UNCANNY_DIRECTED(UNCANNY_NOT_ON_310P, UNCANNY_NOT_ON_310P, vconv_f322bf16, float, bfloat16_t)
UNCANNY_DIRECTED(UNCANNY_NOT_ON_310P, UNCANNY_NOT_ON_310P, vconv_f322s64, float, int64_t)
UNCANNY_DIRECTED(, , vconv_f322s32, float, int32_t)
UNCANNY_DIRECTED(UNCANNY_NOT_ON_310P, UNCANNY_NOT_ON_310P, vconv_f322s16, float, int16_t)

UNCANNY_NEAREST(, vconv_f162f32, half, float)
UNCANNY_DIRECTED(, , vconv_f162s32, half, int32_t)
UNCANNY_DIRECTED(, UNCANNY_NOT_ON_310P, vconv_f162s16, half, int16_t)
UNCANNY_ANY_MODE(, vconv_f162s8, half, int8_t)
UNCANNY_ANY_MODE(, vconv_f162u8, half, uint8_t)
UNCANNY_ANY_MODE(, vconv_f162s4, half, int4b_t)

UNCANNY_NEAREST(UNCANNY_NOT_ON_310P, vconv_bf162f32, bfloat16_t, float)
UNCANNY_DIRECTED(UNCANNY_NOT_ON_310P, UNCANNY_NOT_ON_310P, vconv_bf162s32, bfloat16_t, int32_t)

UNCANNY_NEAREST(UNCANNY_NOT_ON_310P, vconv_s42f16, int4b_t, half)
UNCANNY_NEAREST(, vconv_s82f16, int8_t, half)
UNCANNY_NEAREST(, vconv_u82f16, uint8_t, half)
UNCANNY_ANY_MODE(UNCANNY_NOT_ON_310P, vconv_s162f16, int16_t, half)
UNCANNY_NEAREST(UNCANNY_NOT_ON_310P, vconv_s162f32, int16_t, float)
UNCANNY_ANY_MODE(UNCANNY_NOT_ON_310P, vconv_s322f32, int32_t, float)
UNCANNY_NEAREST(, vconv_s322s16, int32_t, int16_t)
UNCANNY_NEAREST(UNCANNY_NOT_ON_310P, vconv_s322s64, int32_t, int64_t)
UNCANNY_DIRECTED(UNCANNY_NOT_ON_310P, UNCANNY_NOT_ON_310P, vconv_s642f32, int64_t, float)
UNCANNY_NEAREST(UNCANNY_NOT_ON_310P, vconv_s642s32, int64_t, int32_t)

// The scale register holds one word of parameters or, for vdeq, the number of the block where sixteen begin.
UNCANNY_DEQUANTIZE(vconv_deqs162b8l, false, false)
UNCANNY_DEQUANTIZE(vconv_deqs162b8h, false, true)
UNCANNY_DEQUANTIZE(vconv_vdeqs162b8l, true, false)
UNCANNY_DEQUANTIZE(vconv_vdeqs162b8h, true, true)

#undef UNCANNY_CONVERSION
#undef UNCANNY_NEAREST
#undef UNCANNY_DIRECTED
#undef UNCANNY_ANY_MODE
#undef UNCANNY_DEQUANTIZE

template <typename... Strides>
UNCANNY_INLINE void vconv_deq(__ubuf__ half* dst, const __ubuf__ int32_t* src, Strides... strides) {
  uncanny::cce::map<half, int32_t>(uncanny::isa::Op::cast_dequant, dst, src, src,
                                   uncanny::isa::registers().dequant_scale, uncanny::cce::unary(strides...));
}

UNCANNY_INLINE void set_deqscale(uint64_t word) { uncanny::isa::registers().dequant_scale = word; }

template <typename T, typename = std::enable_if_t<uncanny::basic::is_one_of<T, half>>>
UNCANNY_INLINE void set_deqscale(T scale) {
  set_deqscale(uncanny::isa::scalar_bits(scale));
}
