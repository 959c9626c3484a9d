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
#else
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#endif

// The compiler's pass finds kernels by these marks. On the CPU-debug route a kernel is an ordinary function.
#if defined(__UNCANNY_CC__) && !defined(ASCENDC_CPU_DEBUG)
#define __global__ __attribute__((annotate("uncanny.kernel")))
#define __mix__(cube_cores, vector_cores) __attribute__((annotate("uncanny.cores", cube_cores, vector_cores)))
#define __vector__ __attribute__((annotate("uncanny.vector")))
#define __cube__ __attribute__((annotate("uncanny.cube")))
#else
#define __global__
#define __mix__(cube_cores, vector_cores)
#define __vector__
#define __cube__
#endif

// Each core has its own copy of such a variable. Without the pass, each thread has.
#ifdef __UNCANNY_CC__
#define __BLOCK_LOCAL__ __attribute__((annotate("uncanny.block_local")))
#else
#define __BLOCK_LOCAL__ thread_local
#endif

#define __gm__
#define __aicore__
#define __host__
#define __host_aicore__
#define __kfc_workspace__
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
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

#ifdef UNCANNY_SOC_VERSION
// The chip that the build names. The library runs as this chip unless the SOC_VERSION variable names another.
extern "C" UNCANNY_EXPORT __attribute__((weak)) const char uncanny_built_for_chip[] = UNCANNY_SOC_VERSION;
#endif

#ifdef __UNCANNY_CC__
// Keeps the configuration for the kernel that this thread calls next.
extern "C" UNCANNY_EXPORT void uncanny_configure_launch(uint32_t blocks, void* stream);

namespace uncanny::isa {

// The second value, an L2 cache hint, has no effect on results.
template <typename CacheHint = void*>
UNCANNY_INLINE bool configure_launch(uint32_t blocks, CacheHint = {}, void* stream = nullptr) {
  uncanny_configure_launch(blocks, stream);
  return false;
}

}  // namespace uncanny::isa

// The driver turns `kernel<<<configuration>>>` into ` _K_(configuration)kernel`, which has the same length.
#define _K_(...) ::uncanny::isa::configure_launch(__VA_ARGS__) ? (void)0:
#endif
