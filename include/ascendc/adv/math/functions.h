// The math library.
#pragma once

#include "ascendc/adv/math/formula.h"
#include "ascendc/basic/arithmetic.h"

namespace uncanny::adv {

template <int32_t degree, typename T>
UNCANNY_INLINE void taylor_exp(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, uint32_t count,
                               const Scratch* scratch) {
  UNCANNY_TAKES(Exp, T, half, float);
  if constexpr (degree == 0) {
    basic::map_count(isa::Op::exp, dst, src, src, 0, count);
  } else {
    formula(isa::Function::taylor_exp, dst, src, src, degree, count, scratch);
  }
}

}  // namespace uncanny::adv

namespace AscendC {

// The manual does not list it, but kernels rely on it.
inline constexpr float PI = 3.14159265F;

UNCANNY_FORMULA(Sin, sin, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Cos, cos, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Tan, tan, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Asin, asin, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Acos, acos, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Atan, atan, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Sinh, sinh, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Cosh, cosh, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Tanh, tanh, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Asinh, asinh, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Acosh, acosh, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Atanh, atanh, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Erf, erf, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Erfc, erfc, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Digamma, digamma, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_COUNTED_FORMULA(Lgamma, lgamma, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Log2, log2, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Log10, log10, UNCANNY_ONE_SOURCE, half, float)

UNCANNY_FORMULA(Floor, floor, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Ceil, ceil, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_COUNTED_FORMULA(Round, round, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Trunc, trunc, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Frac, frac, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_FORMULA(Sign, sign, UNCANNY_ONE_SOURCE, half, float)

UNCANNY_FORMULA(Power, power, UNCANNY_TWO_SOURCES, half, float, int32_t)
UNCANNY_FORMULA(Power, raise_to_scalar, UNCANNY_SOURCE_SCALAR, half, float, int32_t)
UNCANNY_FORMULA(Power, raise_scalar, UNCANNY_SCALAR_SOURCE, half, float, int32_t)
UNCANNY_FORMULA(Fmod, fmod, UNCANNY_TWO_SOURCES, half, float)
UNCANNY_FORMULA(Xor, bit_xor, UNCANNY_TWO_SOURCES, int16_t, uint16_t)

template <typename T, bool isReuseSource = false>
UNCANNY_INLINE void Log(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  Ln(dst, src, static_cast<int32_t>(count));
}

template <typename T, bool isReuseSource = false>
UNCANNY_INLINE void Log(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  Log(dst, src, src.GetSize());
}

// The level cannot be deduced, which leaves a call without it to the Basic API.
template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                            const LocalTensor<uint8_t>& scratch, uint32_t count) {
  uncanny::adv::taylor_exp<taylorExpandLevel>(dst, src, count, &scratch);
}

template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  uncanny::adv::taylor_exp<taylorExpandLevel>(dst, src, count, nullptr);
}

// Unlike the Basic API's, it keeps the product of halves in a float.
template <typename T, typename U, bool isReuseSource = false>
UNCANNY_INLINE void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, U scalar,
                         const LocalTensor<uint8_t>& scratch, uint32_t count) {
  if constexpr (uncanny::basic::is_one_of<T, half> && uncanny::basic::is_one_of<U, half>) {
    uncanny::adv::formula(uncanny::isa::Function::axpy, dst, src, dst, scalar, count, &scratch);
  } else {
    Axpy(dst, src, scalar, static_cast<int32_t>(count));
  }
}

#define UNCANNY_CLAMP(name, op)                                                                                        \
  template <typename T, bool isReuseSource = false>                                                                    \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, T bound, uint32_t count) {            \
    UNCANNY_TAKES(name, T, half, float);                                                                               \
    uncanny::basic::map_count(uncanny::isa::Op::op, dst, src, src, uncanny::isa::scalar_bits(bound), count);           \
  }                                                                                                                    \
  template <typename T, bool isReuseSource = false>                                                                    \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, T bound, \
                           uint32_t count) {                                                                           \
    name(dst, src, bound, count);                                                                                      \
  }

UNCANNY_CLAMP(ClampMin, max_scalar)
UNCANNY_CLAMP(ClampMax, min_scalar)
#undef UNCANNY_CLAMP

}  // namespace AscendC
