// None of these calls uses temporary space, so the form without it passes an unplaced Scratch, and needs no spare UB.
#pragma once

#include "ascendc/adv/scratch.h"
#include "ascendc/basic/map.h"
#include "ascendc/isa/matrices.h"
#include "kernel_tiling/data.h"

namespace uncanny::adv {

// Faults unless the condition holds. A cube core, which skips the call, may have any arguments.
UNCANNY_INLINE void require_argument(bool condition, const char* cause, int64_t first = 0, int64_t second = 0,
                                     int64_t third = 0) {
  if (!condition && !isa::core().is_cube) uncanny_core_fault(isa::Fault::exception, cause, first, second, third);
}

// For calls that are made of Basic API instructions which leave the mask alone.
UNCANNY_INLINE void reset_mask() { isa::registers().mask = {}; }

// That many elements, rounded up to whole blocks.
template <typename T>
constexpr uint32_t padded_count(uint32_t count) {
  return static_cast<uint32_t>(isa::whole_blocks(uint64_t{count} * sizeof(T)) / sizeof(T));
}

}  // namespace uncanny::adv
