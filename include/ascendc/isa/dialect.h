// The keywords and built-in types of the Ascend C dialect. The compiler driver defines __UNCANNY_CC__ and includes
// this file first; any other C++17 compiler gets the same words with the address spaces erased.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __UNCANNY_CC__
// A pointer into an on-chip memory holds the device's own offset. The number of each address space is
// one more than the memory's value in uncanny::isa::Memory.
#define __ubuf__ __attribute__((address_space(1)))
#define __cbuf__ __attribute__((address_space(2)))
#define __ca__ __attribute__((address_space(3)))
#define __cb__ __attribute__((address_space(4)))
#define __cc__ __attribute__((address_space(5)))
#define __fbuf__ __attribute__((address_space(7)))
#define __global__ __attribute__((annotate("uncanny.kernel")))
#else
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __global__
#endif

#define __gm__
#define __aicore__
#define __forceinline__ inline __attribute__((always_inline))
#define GM_ADDR __gm__ uint8_t*

#define UNCANNY_EXPORT __attribute__((visibility("default")))

// Inlined even without optimisation, so that each instruction is called from the user's own line.
#define UNCANNY_INLINE inline __attribute__((always_inline))

#if defined(__aarch64__) && !defined(__clang__) && __GNUC__ < 13
using half = __fp16;
#else
using half = _Float16;
#endif

#ifdef __clang__
using bfloat16_t = __bf16;
#else
// g++ 12 has no such built-in type.
struct bfloat16_t {
  bfloat16_t() = default;
  bfloat16_t(float value) {  // NOLINT(google-explicit-constructor): stands in for an arithmetic type
    uint32_t wide = 0;
    __builtin_memcpy(&wide, &value, sizeof wide);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<uint16_t>((is_nan ? wide | 0x400000U : wide + 0x7fffU + ((wide >> 16) & 1U)) >> 16);
  }
  operator float() const {  // NOLINT(google-explicit-constructor)
    const uint32_t wide = uint32_t{bits} << 16;
    float value = 0;
    __builtin_memcpy(&value, &wide, sizeof value);
    return value;
  }
  uint16_t bits;
};
#endif

using float16_t = half;
using float32_t = float;
