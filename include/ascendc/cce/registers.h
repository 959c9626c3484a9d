// Intrinsics that read and write the core's registers, and the built-in variables.
#pragma once

#include "ascendc/isa/core.h"

// The two vector cores of a group share an index.
UNCANNY_INLINE int64_t get_block_idx() {
  return uncanny::isa::core().block_index / uncanny::isa::core().sub_block_count;
}
UNCANNY_INLINE int64_t get_block_num() { return uncanny::isa::core().block_count; }
UNCANNY_INLINE int64_t get_subblockid() { return uncanny::isa::core().sub_block_index; }
UNCANNY_INLINE int64_t get_subblockdim() { return uncanny::isa::core().sub_block_count; }
UNCANNY_INLINE UNCANNY_NOT_ON_310P int64_t get_sys_cnt() { return uncanny_core_system_cycle(); }

// Not macros, since kernels give these names to variables of their own.
namespace uncanny::builtin {

#ifdef __UNCANNY_CC__
// The compiler's pass gives each function that uses one a copy of the core's value.
extern const int64_t block_idx __asm__("uncanny.block_idx");
extern const int64_t block_num __asm__("uncanny.block_num");
#else
struct Variable {
  UNCANNY_INLINE operator int64_t() const {  // NOLINT(google-explicit-constructor): stands in for an integer
    return is_index ? get_block_idx() : get_block_num();
  }
  bool is_index;
};
inline constexpr Variable block_idx{true};
inline constexpr Variable block_num{false};
#endif

}  // namespace uncanny::builtin

// By a directive, so that host code may still declare either name at global scope.
using namespace uncanny::builtin;  // NOLINT(google-global-names-in-headers)

// Kernels cast the result to a pointer on chip.
constexpr uint64_t get_imm(uint64_t value) { return value; }
template <typename T>
UNCANNY_INLINE uint64_t get_imm(T* address) {
  return reinterpret_cast<uintptr_t>(address);
}

constexpr uint64_t sbitset0(uint64_t bits, int64_t index) { return bits & ~(uint64_t{1} << (index & 63)); }
constexpr uint64_t sbitset1(uint64_t bits, int64_t index) { return bits | uint64_t{1} << (index & 63); }

UNCANNY_INLINE void set_mask_count() { uncanny::isa::registers().mask.counted = true; }
UNCANNY_INLINE void set_mask_norm() { uncanny::isa::registers().mask.counted = false; }

UNCANNY_INLINE void set_vector_mask(uint64_t high, uint64_t low) {
  uncanny::isa::MaskRegister& mask = uncanny::isa::registers().mask;
  mask = {(high & low) != ~uint64_t{0}, mask.counted, {low, high}};
}

namespace uncanny::cce {
inline constexpr int kCounterModeBit = 56;
}

UNCANNY_INLINE int64_t get_ctrl() {
  return int64_t{uncanny::isa::registers().mask.counted} << uncanny::cce::kCounterModeBit;
}

UNCANNY_INLINE void set_ctrl(uint64_t bits) {
  const uint64_t others = sbitset0(bits, uncanny::cce::kCounterModeBit);
  if (others != 0) {
    uncanny_core_fault(uncanny::isa::Fault::exception, "bit {} of set_ctrl is not implemented",
                       __builtin_ctzll(others));
  }
  uncanny::isa::registers().mask.counted = bits != 0;
}
