// Lanewise intrinsics. After its operands, each takes the repeats, the block strides and the repeat strides, or one
// word that packs them.
#pragma once

#include "ascendc/cce/operands.h"

#define UNCANNY_UNARY(chips, name, op, ...)                                                           \
  template <typename T, typename... Strides>                                                          \
  UNCANNY_INLINE chips void name(__ubuf__ T* dst, const __ubuf__ T* src, Strides... strides) {        \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                              \
    uncanny::cce::map<T, T>(uncanny::isa::Op::op, dst, src, src, 0, uncanny::cce::unary(strides...)); \
  }

#define UNCANNY_BINARY(name, op, ...)                                                                             \
  template <typename T, typename... Strides>                                                                      \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ T* src0, const __ubuf__ T* src1, Strides... strides) { \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                          \
    uncanny::cce::map<T, T>(uncanny::isa::Op::op, dst, src0, src1, 0, uncanny::cce::binary(strides...));          \
  }

#define UNCANNY_WITH_SCALAR(chips, name, op, ...)                                                        \
  template <typename T, typename... Strides>                                                             \
  UNCANNY_INLINE chips void name(__ubuf__ T* dst, const __ubuf__ T* src, uncanny::cce::Scalar<T> scalar, \
                                 Strides... strides) {                                                   \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                 \
    uncanny::cce::map<T, T>(uncanny::isa::Op::op, dst, src, src, uncanny::isa::scalar_bits(scalar),      \
                            uncanny::cce::unary(strides...));                                            \
  }

#define UNCANNY_NARROWING(name, op, T, U, scalar)                                                                 \
  template <typename... Strides>                                                                                  \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ U* src0, const __ubuf__ U* src1, Strides... strides) { \
    uncanny::cce::map<T, U>(uncanny::isa::Op::op, dst, src0, src1, scalar, uncanny::cce::narrowing(strides...));  \
  }

namespace uncanny::cce {

UNCANNY_INLINE Layout narrowing(uint8_t repeats, uint8_t dst_block, uint8_t a_block, uint8_t b_block,
                                uint8_t dst_repeat, uint8_t a_repeat, uint8_t b_repeat, bool h = false) {
  if (h)
    uncanny_core_fault(isa::Fault::exception, "a narrowing intrinsic's last argument, h, is implemented only as false");
  return binary(repeats, dst_block, a_block, b_block, dst_repeat, a_repeat, b_repeat);
}

}  // namespace uncanny::cce

UNCANNY_UNARY(, vexp, exp, half, float)
UNCANNY_UNARY(, vln, ln, half, float)
UNCANNY_UNARY(, vabs, abs, half, float)
UNCANNY_UNARY(, vrec, reciprocal, half, float)
UNCANNY_UNARY(, vsqrt, sqrt, half, float)
UNCANNY_UNARY(, vrsqrt, rsqrt, half, float)
UNCANNY_UNARY(, vrelu, relu, half, float, int32_t)
UNCANNY_UNARY(, vnot, bit_not, int16_t, uint16_t)
UNCANNY_UNARY(UNCANNY_NOT_ON_310P, vcopy, copy, int16_t, uint16_t, int32_t, uint32_t)

UNCANNY_BINARY(vadd, add, half, float, int16_t, int32_t)
UNCANNY_BINARY(vsub, sub, half, float, int16_t, int32_t)
UNCANNY_BINARY(vmul, mul, half, float, int16_t, int32_t)
UNCANNY_BINARY(vdiv, div, half, float)
UNCANNY_BINARY(vmax, max, half, float, int16_t, int32_t)
UNCANNY_BINARY(vmin, min, half, float, int16_t, int32_t)
UNCANNY_BINARY(vand, bit_and, int16_t, uint16_t)
UNCANNY_BINARY(vor, bit_or, int16_t, uint16_t)
UNCANNY_BINARY(vaddrelu, add_relu, half, float, int16_t)
UNCANNY_BINARY(vsubrelu, sub_relu, half, float, int16_t)
UNCANNY_BINARY(vmadd, mul_dst_add, half, float)
UNCANNY_BINARY(vmaddrelu, mul_dst_add_relu, half, float)

UNCANNY_WITH_SCALAR(, vadds, add_scalar, half, float, int16_t, int32_t)
UNCANNY_WITH_SCALAR(, vmuls, mul_scalar, half, float, int16_t, int32_t)
UNCANNY_WITH_SCALAR(, vmaxs, max_scalar, half, float, int16_t, int32_t)
UNCANNY_WITH_SCALAR(, vmins, min_scalar, half, float, int16_t, int32_t)
UNCANNY_WITH_SCALAR(, vlrelu, leaky_relu, half, float)
UNCANNY_WITH_SCALAR(UNCANNY_NOT_ON_310P, vshl, shift_left, int16_t, uint16_t, int32_t, uint32_t)

UNCANNY_NARROWING(vaddreluconv_f322f16, add_relu, half, float, 0)
UNCANNY_NARROWING(vaddreluconv_f162s8, add_relu, int8_t, half, 0)
UNCANNY_NARROWING(vaddreluconv_s162s8, add_relu, int8_t, int16_t, 0)
UNCANNY_NARROWING(vsubreluconv_f322f16, sub_relu, half, float, 0)
UNCANNY_NARROWING(vsubreluconv_f162s8, sub_relu, int8_t, half, 0)
UNCANNY_NARROWING(vsubreluconv_s162s8, sub_relu, int8_t, int16_t, 0)
UNCANNY_NARROWING(vmulconv_f162s8, mul, int8_t, half, 0)
UNCANNY_NARROWING(vmulconv_f162u8, mul, uint8_t, half, 0)
UNCANNY_NARROWING(vadddeqrelu, add_dequant_relu, half, int32_t, uncanny::isa::registers().dequant_scale)

#undef UNCANNY_UNARY
#undef UNCANNY_BINARY
#undef UNCANNY_WITH_SCALAR
#undef UNCANNY_NARROWING

// Only signed types round.
template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void vshr(__ubuf__ T* dst, const __ubuf__ T* src, uncanny::cce::Scalar<T> distance,
                                             uint8_t repeats, uint16_t dst_block, uint16_t src_block,
                                             uint16_t dst_repeat, uint16_t src_repeat, bool rounds = false) {
  UNCANNY_TAKES(vshr, T, int16_t, uint16_t, int32_t, uint32_t);
  using uncanny::isa::Op;
  const Op op = rounds && uncanny::basic::is_one_of<T, int16_t, int32_t> ? Op::shift_right_rounding : Op::shift_right;
  uncanny::cce::map<T, T>(op, dst, src, src, uncanny::isa::scalar_bits(distance),
                          uncanny::cce::unary(repeats, dst_block, src_block, dst_repeat, src_repeat));
}

template <typename T, typename U, typename... Strides>
UNCANNY_INLINE void vaxpy(__ubuf__ T* dst, const __ubuf__ U* src, uncanny::cce::Scalar<U> scalar, Strides... strides) {
  UNCANNY_TAKES(vaxpy, T, half, float);
  UNCANNY_TAKES(vaxpy, U, half, T);
  uncanny::cce::map<T, U>(uncanny::isa::Op::axpy, dst, src, src, uncanny::isa::scalar_bits(scalar),
                          uncanny::cce::unary(strides...));
}

template <typename T, typename U, typename... Strides>
UNCANNY_INLINE void vmla(__ubuf__ T* dst, const __ubuf__ U* src0, const __ubuf__ U* src1, Strides... strides) {
  UNCANNY_TAKES(vmla, T, half, float);
  UNCANNY_TAKES(vmla, U, half, T);
  uncanny::cce::map<T, U>(uncanny::isa::Op::mul_add_dst, dst, src0, src1, 0, uncanny::cce::binary(strides...));
}

// The source's strides mean nothing.
template <typename T, typename... Strides>
UNCANNY_INLINE void vector_dup(__ubuf__ T* dst, uncanny::cce::Scalar<T> value, Strides... strides) {
  UNCANNY_TAKES(vector_dup, T, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t);
  const uncanny::cce::Layout layout = uncanny::cce::unary(strides...);
  uncanny::cce::map<T, T>(uncanny::isa::Op::fill, dst, dst, dst, uncanny::isa::scalar_bits(value),
                          {layout.repeats, layout.dst, layout.dst, layout.dst});
}
