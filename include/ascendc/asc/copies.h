// Copies between global memory and UB. Counts and pitches are in elements; a row in UB is padded to whole blocks.
#pragma once

#include "ascendc/asc/twin.h"
#include "ascendc/basic/copy.h"
#include "ascendc/cce/operands.h"

namespace uncanny::asc {

template <typename T>
UNCANNY_INLINE uint32_t row_bytes(uint32_t count) {
  isa::require_field(count, 0, UINT32_MAX / sizeof(T), "a row of {} elements is too long to copy");
  return count * sizeof(T);
}

}  // namespace uncanny::asc

template <typename T>
UNCANNY_INLINE void asc_copy_in(__ubuf__ T* dst, const __gm__ T* src, uint32_t count, uint16_t rows = 1,
                                uint32_t src_pitch = 0) {
  const uint32_t bytes = uncanny::asc::row_bytes<T>(count);
  uncanny::basic::move(uncanny::cce::in_ub<T>(dst), uncanny::isa::whole_blocks(bytes), uncanny::cce::in_gm<T>(src),
                       uint64_t{src_pitch} * sizeof(T), rows, bytes);
}
UNCANNY_SYNC_TWIN(asc_copy_in)

template <typename T>
UNCANNY_INLINE void asc_copy_out(__gm__ T* dst, const __ubuf__ T* src, uint32_t count, uint16_t rows = 1,
                                 uint32_t dst_pitch = 0) {
  const uint32_t bytes = uncanny::asc::row_bytes<T>(count);
  uncanny::basic::move(uncanny::cce::in_gm<T>(dst), uint64_t{dst_pitch} * sizeof(T), uncanny::cce::in_ub<T>(src),
                       uncanny::isa::whole_blocks(bytes), rows, bytes);
}
UNCANNY_SYNC_TWIN(asc_copy_out)
