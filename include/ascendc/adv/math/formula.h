// Lowers the overloads of a lanewise high-level call to the Formula instruction.
#pragma once

#include "ascendc/adv/scratch.h"
#include "ascendc/basic/map.h"
#include "ascendc/isa/formula.h"

namespace uncanny::adv {

// The others are a few Basic API calls on the device, which may do with no temporary space for some types.
constexpr bool needs_scratch(isa::Function function) {
  using F = isa::Function;
  const bool is_short = (function >= F::log2 && function <= F::sign) || function == F::silu || function == F::swish ||
                        (function >= F::fmod && function <= F::axpy) || function == F::reglu;
  return !is_short;
}

template <typename T, typename Scalar>
UNCANNY_INLINE void formula(isa::Function function, const AscendC::LocalTensor<T>& dst,
                            const AscendC::LocalTensor<T>& a, const AscendC::LocalTensor<T>& b, Scalar scalar,
                            uint32_t count, const Scratch* given = nullptr) {
  const auto bits = static_cast<uint32_t>(
      basic::is_one_of<Scalar, int32_t> ? isa::scalar_bits(scalar) : isa::scalar_bits(static_cast<float>(scalar)));
  isa::Formula instruction{function, isa::type_of<T>, bits, count, dst.operand(), a.operand(), b.operand(), {}};
  if (needs_scratch(function)) instruction.scratch = (given != nullptr ? *given : stack_scratch()).operand();
  uncanny_aiv_formula(&instruction);
}

}  // namespace uncanny::adv

// The shapes of a family of overloads. Each gives its parameters between dst and the temporary space, and then which
// of them are the two sources and the scalar. The first source is always `a`.
// clang-format off
#define UNCANNY_ONE_SOURCE(part)       part((const LocalTensor<T>& a), (a, a, 0.0F))
#define UNCANNY_TWO_SOURCES(part)      part((const LocalTensor<T>& a, const LocalTensor<T>& b), (a, b, 0.0F))
#define UNCANNY_SOURCE_SCALAR(part)    part((const LocalTensor<T>& a, const T& s), (a, a, s))
#define UNCANNY_SCALAR_SOURCE(part)    part((const T& s, const LocalTensor<T>& a), (a, a, s))
#define UNCANNY_SOURCES_SCALAR(part)   part((const LocalTensor<T>& a, const LocalTensor<T>& b, float s), (a, b, s))
// clang-format on
#define UNCANNY_UNWRAP(...) __VA_ARGS__
#define UNCANNY_PARAMETERS(parameters, operands) UNCANNY_UNWRAP parameters
#define UNCANNY_OPERANDS(parameters, operands) UNCANNY_UNWRAP operands

// The overloads with a count. The flags, isReuseSource or those for precision, only choose the device's method.
#define UNCANNY_COUNTED_FORMULA(name, function, shape, ...)                                                           \
  template <typename T, bool = false, bool = false>                                                                   \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, shape(UNCANNY_PARAMETERS), const LocalTensor<uint8_t>& scratch, \
                           uint32_t count) {                                                                          \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                              \
    uncanny::adv::formula(uncanny::isa::Function::function, dst, shape(UNCANNY_OPERANDS), count, &scratch);           \
  }                                                                                                                   \
  template <typename T, bool = false, bool = false>                                                                   \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, shape(UNCANNY_PARAMETERS), uint32_t count) {                    \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                              \
    uncanny::adv::formula(uncanny::isa::Function::function, dst, shape(UNCANNY_OPERANDS), count);                     \
  }

// Those, and the ones that take all of the first source.
#define UNCANNY_FORMULA(name, function, shape, ...)                                                               \
  UNCANNY_COUNTED_FORMULA(name, function, shape, __VA_ARGS__)                                                     \
  template <typename T, bool = false>                                                                             \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, shape(UNCANNY_PARAMETERS),                                  \
                           const LocalTensor<uint8_t>& scratch) {                                                 \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                          \
    uncanny::adv::formula(uncanny::isa::Function::function, dst, shape(UNCANNY_OPERANDS), a.GetSize(), &scratch); \
  }                                                                                                               \
  template <typename T, bool = false>                                                                             \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, shape(UNCANNY_PARAMETERS)) {                                \
    UNCANNY_TAKES(name, T, __VA_ARGS__);                                                                          \
    uncanny::adv::formula(uncanny::isa::Function::function, dst, shape(UNCANNY_OPERANDS), a.GetSize());           \
  }
