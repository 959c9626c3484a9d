// Lanewise calls. With a count, each is the Basic API's call of that name. With repeats and strides it is the
// intrinsic, and obeys the mask register.
#pragma once

#include "ascendc/asc/twin.h"
#include "ascendc/basic/arithmetic.h"
#include "ascendc/basic/cast.h"
#include "ascendc/basic/fill.h"
#include "ascendc/cce/arithmetic.h"

#define UNCANNY_UNARY(name, Counted, repeated)                                                               \
  template <typename T>                                                                                      \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ T* src, uint32_t count) {                         \
    AscendC::Counted(uncanny::cce::in_ub<T>(dst), uncanny::cce::in_ub<T>(src), static_cast<int32_t>(count)); \
  }                                                                                                          \
  template <typename T>                                                                                      \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ T* src, uint8_t repeats, uint16_t dst_block,      \
                           uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat) {                   \
    repeated(dst, src, repeats, dst_block, src_block, dst_repeat, src_repeat);                               \
  }                                                                                                          \
  UNCANNY_SYNC_TWIN(name)

#define UNCANNY_BINARY(name, Counted, repeated)                                                                  \
  template <typename T>                                                                                          \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ T* src0, const __ubuf__ T* src1, uint32_t count) {    \
    using uncanny::cce::in_ub;                                                                                   \
    AscendC::Counted(in_ub<T>(dst), in_ub<T>(src0), in_ub<T>(src1), static_cast<int32_t>(count));                \
  }                                                                                                              \
  template <typename T>                                                                                          \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ T* src0, const __ubuf__ T* src1, uint8_t repeats,     \
                           uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat,        \
                           uint8_t src0_repeat, uint8_t src1_repeat) {                                           \
    repeated(dst, src0, src1, repeats, dst_block, src0_block, src1_block, dst_repeat, src0_repeat, src1_repeat); \
  }                                                                                                              \
  UNCANNY_SYNC_TWIN(name)

#define UNCANNY_WITH_SCALAR(chips, name, Counted, repeated)                                                          \
  template <typename T>                                                                                              \
  UNCANNY_INLINE chips void name(__ubuf__ T* dst, const __ubuf__ T* src, uncanny::cce::Scalar<T> scalar,             \
                                 uint32_t count) {                                                                   \
    AscendC::Counted(uncanny::cce::in_ub<T>(dst), uncanny::cce::in_ub<T>(src), scalar, static_cast<int32_t>(count)); \
  }                                                                                                                  \
  template <typename T>                                                                                              \
  UNCANNY_INLINE chips void name(__ubuf__ T* dst, const __ubuf__ T* src, uncanny::cce::Scalar<T> scalar,             \
                                 uint8_t repeats, uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat,       \
                                 uint16_t src_repeat) {                                                              \
    repeated(dst, src, scalar, repeats, dst_block, src_block, dst_repeat, src_repeat);                               \
  }                                                                                                                  \
  UNCANNY_SYNC_TWIN_ON(chips, name)

UNCANNY_UNARY(asc_exp, Exp, vexp)
UNCANNY_UNARY(asc_ln, Ln, vln)
UNCANNY_UNARY(asc_abs, Abs, vabs)
UNCANNY_UNARY(asc_reciprocal, Reciprocal, vrec)
UNCANNY_UNARY(asc_sqrt, Sqrt, vsqrt)
UNCANNY_UNARY(asc_rsqrt, Rsqrt, vrsqrt)
UNCANNY_UNARY(asc_relu, Relu, vrelu)
UNCANNY_UNARY(asc_not, Not, vnot)

UNCANNY_BINARY(asc_add, Add, vadd)
UNCANNY_BINARY(asc_sub, Sub, vsub)
UNCANNY_BINARY(asc_mul, Mul, vmul)
UNCANNY_BINARY(asc_div, Div, vdiv)
UNCANNY_BINARY(asc_max, Max, vmax)
UNCANNY_BINARY(asc_min, Min, vmin)
UNCANNY_BINARY(asc_and, And, vand)
UNCANNY_BINARY(asc_or, Or, vor)
UNCANNY_BINARY(asc_add_relu, AddRelu, vaddrelu)
UNCANNY_BINARY(asc_sub_relu, SubRelu, vsubrelu)
UNCANNY_BINARY(asc_mul_add_dst, MulAddDst, vmla)
UNCANNY_BINARY(asc_fused_mul_add, FusedMulAdd, vmadd)
UNCANNY_BINARY(asc_fused_mul_add_relu, FusedMulAddRelu, vmaddrelu)

UNCANNY_WITH_SCALAR(, asc_adds, Adds, vadds)
UNCANNY_WITH_SCALAR(, asc_muls, Muls, vmuls)
UNCANNY_WITH_SCALAR(, asc_maxs, Maxs, vmaxs)
UNCANNY_WITH_SCALAR(, asc_mins, Mins, vmins)
UNCANNY_WITH_SCALAR(, asc_leaky_relu, LeakyRelu, vlrelu)
UNCANNY_WITH_SCALAR(, asc_axpy, Axpy, vaxpy)
UNCANNY_WITH_SCALAR(UNCANNY_NOT_ON_310P, asc_shift_left, ShiftLeft, vshl)
UNCANNY_WITH_SCALAR(UNCANNY_NOT_ON_310P, asc_shift_right, ShiftRight, vshr)

#undef UNCANNY_UNARY
#undef UNCANNY_BINARY
#undef UNCANNY_WITH_SCALAR

template <typename T>
UNCANNY_INLINE void asc_duplicate(__ubuf__ T* dst, uncanny::cce::Scalar<T> value, uint32_t count) {
  AscendC::Duplicate(uncanny::cce::in_ub<T>(dst), value, static_cast<int32_t>(count));
}

template <typename T>
UNCANNY_INLINE void asc_duplicate(__ubuf__ T* dst, uncanny::cce::Scalar<T> value, uint8_t repeats, uint16_t dst_block,
                                  uint16_t dst_repeat) {
  vector_dup(dst, value, repeats, dst_block, dst_block, dst_repeat, dst_repeat);
}
UNCANNY_SYNC_TWIN(asc_duplicate)

template <typename T, typename U>
UNCANNY_INLINE void asc_cast(__ubuf__ T* dst, const __ubuf__ U* src, AscendC::RoundMode mode, uint32_t count) {
  AscendC::Cast(uncanny::cce::in_ub<T>(dst), uncanny::cce::in_ub<U>(src), mode, count);
}

template <typename T, typename U>
UNCANNY_INLINE void asc_cast(__ubuf__ T* dst, const __ubuf__ U* src, AscendC::RoundMode mode, uint8_t repeats,
                             uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat) {
  uncanny::cce::map<T, U>(uncanny::basic::cast_op<T, U>(mode), dst, src, src, uncanny::basic::cast_scalar<T, U>(),
                          uncanny::cce::unary(repeats, dst_block, src_block, dst_repeat, src_repeat));
}
UNCANNY_SYNC_TWIN(asc_cast)
