// Intrinsics that order pipes, cores and the scalar cache.
#pragma once

#include "ascendc/frame/event.h"

namespace uncanny::cce {

UNCANNY_INLINE isa::Flag flag_of(pipe_t from, pipe_t to, int32_t id) {
  if (from == PIPE_ALL || to == PIPE_ALL) uncanny_core_fault(isa::Fault::exception, "a flag cannot name PIPE_ALL");
  return {frame::pipe_of(from), frame::pipe_of(to), id};
}

}  // namespace uncanny::cce

UNCANNY_INLINE void set_flag(pipe_t from, pipe_t to, int32_t id) {
  uncanny::isa::set_flag(uncanny::cce::flag_of(from, to, id));
}

UNCANNY_INLINE void wait_flag(pipe_t from, pipe_t to, int32_t id) {
  uncanny::isa::wait_flag(uncanny::cce::flag_of(from, to, id));
}

UNCANNY_INLINE void pipe_barrier(pipe_t pipe) { uncanny::isa::barrier(uncanny::frame::pipe_of(pipe)); }

// `config` has the mode from bit 4 and the flag's id from bit 8.
UNCANNY_INLINE UNCANNY_NOT_ON_310P void ffts_cross_core_sync(pipe_t pipe, uint64_t config) {
  const auto mode = static_cast<int64_t>(config >> 4 & 3);
  uncanny::isa::require_field(mode, 0, 2, "this chip has no cross-core mode {}");
  uncanny_core_set_cross_flag(static_cast<uncanny::isa::CrossCoreMode>(mode), uncanny::frame::pipe_of(pipe),
                              config >> 8 & 0xf);
}

UNCANNY_INLINE UNCANNY_NOT_ON_310P void wait_flag_dev(int64_t id) {
  uncanny_core_wait_cross_flag(static_cast<uint32_t>(id));
}

// The model's cross-core flags need no memory.
UNCANNY_INLINE UNCANNY_NOT_ON_310P void set_ffts_base_addr(uint64_t /*address*/) {}

enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };

UNCANNY_INLINE void dsb(mem_dsb_t /*memory*/) { uncanny::isa::barrier(uncanny::isa::Pipe::all); }

enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

UNCANNY_INLINE void dcci(const volatile __gm__ void* address, uint64_t lines, uint64_t /*target*/ = CACHELINE_OUT) {
  uncanny_core_flush_cache(lines == SINGLE_CACHE_LINE ? const_cast<const void*>(address) : nullptr);
}

#ifdef __UNCANNY_CC__
// UB is not cached.
UNCANNY_INLINE void dcci(const volatile __ubuf__ void* /*address*/, uint64_t lines,
                         uint64_t /*target*/ = CACHELINE_UB) {
  if (lines == ENTIRE_DATA_CACHE) uncanny_core_flush_cache(nullptr);
}
#endif
