// Lanewise arithmetic. Each name has a count form and a form with a mask, repeats and strides.
#pragma once

#include <type_traits>

#include "ascendc/basic/map.h"

#define UNCANNY_UNARY(name, op, ...)                                                                        \
  template <typename T>                                                                                     \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) {           \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                    \
    uncanny::basic::map_count(uncanny::isa::Op::op, dst, src, src, 0, count);                               \
  }                                                                                                         \
  template <typename T, bool isSetMask = true>                                                              \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uncanny::basic::Mask mask, \
                           uint8_t repeats, const UnaryRepeatParams& strides) {                             \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                    \
    uncanny::basic::map_masked<isSetMask>(uncanny::isa::Op::op, dst, src, 0, mask, repeats, strides);       \
  }

#define UNCANNY_BINARY(name, op, ...)                                                                         \
  template <typename T>                                                                                       \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
                           int32_t count) {                                                                   \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                      \
    uncanny::basic::map_count(uncanny::isa::Op::op, dst, src0, src1, 0, count);                               \
  }                                                                                                           \
  template <typename T, bool isSetMask = true>                                                                \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
                           uncanny::basic::Mask mask, uint8_t repeats, const BinaryRepeatParams& strides) {   \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                      \
    uncanny::basic::map_masked<isSetMask>(uncanny::isa::Op::op, dst, src0, src1, 0, mask, repeats, strides);  \
  }

// The manual also spells each with the scalar's type as a second template argument, for when T is a TensorTrait.
#define UNCANNY_WITH_SCALAR(chips, name, op, ...)                                                                  \
  template <typename T, bool isSetMask = true>                                                                     \
  UNCANNY_INLINE chips void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar,            \
                                 int32_t count) {                                                                  \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                           \
    uncanny::basic::map_count<isSetMask>(uncanny::isa::Op::op, dst, src, src, uncanny::isa::scalar_bits(scalar),   \
                                         count);                                                                   \
  }                                                                                                                \
  template <typename T, bool isSetMask = true>                                                                     \
  UNCANNY_INLINE chips void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar,            \
                                 uncanny::basic::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides) {   \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                           \
    uncanny::basic::map_masked<isSetMask>(uncanny::isa::Op::op, dst, src, uncanny::isa::scalar_bits(scalar), mask, \
                                          repeats, strides);                                                       \
  }                                                                                                                \
  template <typename T, typename U, bool isSetMask = true, uncanny::basic::IfElementOf<T, U> = true>               \
  UNCANNY_INLINE chips void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const U& scalar,            \
                                 int32_t count) {                                                                  \
    name<U, isSetMask>(dst, src, scalar, count);                                                                   \
  }                                                                                                                \
  template <typename T, typename U, bool isSetMask = true, uncanny::basic::IfElementOf<T, U> = true>               \
  UNCANNY_INLINE chips void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const U& scalar,            \
                                 uncanny::basic::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides) {   \
    name<U, isSetMask>(dst, src, scalar, mask, repeats, strides);                                                  \
  }

// The sources are of type U. `pairs` says which types go together.
#define UNCANNY_MIXED_BINARY(name, op, scalar, pairs)                                                             \
  template <typename T, typename U>                                                                               \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,     \
                           uint32_t count) {                                                                      \
    static_assert(uncanny::basic::pairs<T, U>, "on this chip " #name " does not take these types");               \
    uncanny::basic::map_count(uncanny::isa::Op::op, dst, src0, src1, scalar, count);                              \
  }                                                                                                               \
  template <typename T, typename U, bool isSetMask = true>                                                        \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,     \
                           uncanny::basic::Mask mask, uint8_t repeats, const BinaryRepeatParams& strides) {       \
    static_assert(uncanny::basic::pairs<T, U>, "on this chip " #name " does not take these types");               \
    uncanny::basic::map_masked<isSetMask>(uncanny::isa::Op::op, dst, src0, src1, scalar, mask, repeats, strides); \
  }

namespace uncanny::basic {

template <typename T, typename U>
using IfElementOf = std::enable_if_t<std::is_same_v<AscendC::PrimT<T>, U>, bool>;

template <typename T, typename U>
inline constexpr bool accumulates = is_one_of<T, half, float> && is_one_of<U, half, T>;
template <typename T, typename U>
inline constexpr bool narrows =
    (is_one_of<T, half> && is_one_of<U, float>) || (is_one_of<T, int8_t> && is_one_of<U, half, int16_t>);
template <typename T, typename U>
inline constexpr bool quantizes = is_one_of<T, int8_t, uint8_t> && is_one_of<U, half>;
template <typename T, typename U>
inline constexpr bool dequantizes = is_one_of<T, half> && is_one_of<U, int32_t>;

}  // namespace uncanny::basic

namespace AscendC {

UNCANNY_UNARY(Exp, exp, half, float)
UNCANNY_UNARY(Ln, ln, half, float)
UNCANNY_UNARY(Abs, abs, half, float)
UNCANNY_UNARY(Reciprocal, reciprocal, half, float)
UNCANNY_UNARY(Sqrt, sqrt, half, float)
UNCANNY_UNARY(Rsqrt, rsqrt, half, float)
UNCANNY_UNARY(Relu, relu, half, float, int32_t)
UNCANNY_UNARY(Not, bit_not, int16_t, uint16_t)

UNCANNY_BINARY(Add, add, half, float, int16_t, int32_t)
UNCANNY_BINARY(Sub, sub, half, float, int16_t, int32_t)
UNCANNY_BINARY(Mul, mul, half, float, int16_t, int32_t)
UNCANNY_BINARY(Div, div, half, float)
UNCANNY_BINARY(Max, max, half, float, int16_t, int32_t)
UNCANNY_BINARY(Min, min, half, float, int16_t, int32_t)
UNCANNY_BINARY(And, bit_and, int16_t, uint16_t)
UNCANNY_BINARY(Or, bit_or, int16_t, uint16_t)
UNCANNY_BINARY(AddRelu, add_relu, half, float, int16_t)
UNCANNY_BINARY(SubRelu, sub_relu, half, float, int16_t)
UNCANNY_BINARY(FusedMulAdd, mul_dst_add, half, float)
UNCANNY_BINARY(FusedMulAddRelu, mul_dst_add_relu, half, float)
UNCANNY_BINARY(MulAddRelu, mul_dst_add_relu, half, float)

UNCANNY_WITH_SCALAR(, Adds, add_scalar, half, float, int16_t, int32_t)
UNCANNY_WITH_SCALAR(, Muls, mul_scalar, half, float, int16_t, int32_t)
UNCANNY_WITH_SCALAR(, Maxs, max_scalar, half, float, int16_t, int32_t)
UNCANNY_WITH_SCALAR(, Mins, min_scalar, half, float, int16_t, int32_t)
UNCANNY_WITH_SCALAR(, LeakyRelu, leaky_relu, half, float)
UNCANNY_WITH_SCALAR(UNCANNY_NOT_ON_310P, ShiftLeft, shift_left, int16_t, uint16_t, int32_t, uint32_t)
UNCANNY_WITH_SCALAR(UNCANNY_NOT_ON_310P, ShiftRight, shift_right, int16_t, uint16_t, int32_t, uint32_t)

UNCANNY_MIXED_BINARY(MulAddDst, mul_add_dst, 0, accumulates)
UNCANNY_MIXED_BINARY(AddReluCast, add_relu, 0, narrows)
UNCANNY_MIXED_BINARY(SubReluCast, sub_relu, 0, narrows)
UNCANNY_MIXED_BINARY(MulCast, mul, 0, quantizes)
UNCANNY_MIXED_BINARY(AddDeqRelu, add_dequant_relu, uncanny::isa::registers().dequant_scale, dequantizes)

template <bool isSetMask>
UNCANNY_INLINE void AddDeqRelu(const LocalTensor<half>& dst, const LocalTensor<int32_t>& src0,
                               const LocalTensor<int32_t>& src1, uncanny::basic::Mask mask, uint8_t repeats,
                               const BinaryRepeatParams& strides) {
  AddDeqRelu<half, int32_t, isSetMask>(dst, src0, src1, mask, repeats, strides);
}

// Kernels also combine the bytes that Compare gives. The instruction takes them in pairs.
#define UNCANNY_ON_BYTES(name)                                                                                \
  template <>                                                                                                 \
  UNCANNY_INLINE void name(const LocalTensor<uint8_t>& dst, const LocalTensor<uint8_t>& src0,                 \
                           const LocalTensor<uint8_t>& src1, int32_t count) {                                 \
    name(dst.ReinterpretCast<uint16_t>(), src0.ReinterpretCast<uint16_t>(), src1.ReinterpretCast<uint16_t>(), \
         count - count / 2);                                                                                  \
  }

UNCANNY_ON_BYTES(And)
UNCANNY_ON_BYTES(Or)
#undef UNCANNY_ON_BYTES

// Only signed types round.
template <typename T, bool isSetMask = true>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                   const T& distance, uncanny::basic::Mask mask, uint8_t repeats,
                                                   const UnaryRepeatParams& strides, bool rounds) {
  UNCANNY_TAKES(ShiftRight, T, int16_t, uint16_t, int32_t, uint32_t);
  using uncanny::isa::Op;
  const Op op = rounds && uncanny::basic::is_one_of<T, int16_t, int32_t> ? Op::shift_right_rounding : Op::shift_right;
  uncanny::basic::map_masked<isSetMask>(op, dst, src, uncanny::isa::scalar_bits(distance), mask, repeats, strides);
}

template <typename T, typename U>
UNCANNY_INLINE void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar, int32_t count) {
  static_assert(uncanny::basic::accumulates<T, U>, "on this chip Axpy does not take these types");
  uncanny::basic::map_count(uncanny::isa::Op::axpy, dst, src, src, uncanny::isa::scalar_bits(scalar), count);
}

template <typename T, typename U, bool isSetMask = true>
UNCANNY_INLINE void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar,
                         uncanny::basic::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides) {
  static_assert(uncanny::basic::accumulates<T, U>, "on this chip Axpy does not take these types");
  uncanny::basic::map_masked<isSetMask>(uncanny::isa::Op::axpy, dst, src, uncanny::isa::scalar_bits(scalar), mask,
                                        repeats, strides);
}

// `dst = a + b` computes all of dst.
#define UNCANNY_OPERATOR(symbol, name)                                                                   \
  template <typename T>                                                                                  \
  struct name##Expression {                                                                              \
    using IsTensorExpression = void;                                                                     \
    UNCANNY_INLINE void assign_to(const LocalTensor<T>& dst) const {                                     \
      name(dst, a, b, static_cast<int32_t>(dst.GetSize()));                                              \
    }                                                                                                    \
    LocalTensor<T> a, b;                                                                                 \
  };                                                                                                     \
  template <typename T>                                                                                  \
  UNCANNY_INLINE name##Expression<T> operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
    return {a, b};                                                                                       \
  }

UNCANNY_OPERATOR(+, Add)
UNCANNY_OPERATOR(-, Sub)
UNCANNY_OPERATOR(*, Mul)
UNCANNY_OPERATOR(/, Div)
UNCANNY_OPERATOR(&, And)
UNCANNY_OPERATOR(|, Or)

}  // namespace AscendC

#undef UNCANNY_UNARY
#undef UNCANNY_BINARY
#undef UNCANNY_WITH_SCALAR
#undef UNCANNY_MIXED_BINARY
#undef UNCANNY_OPERATOR
