// The compiler's intrinsics for ordering pipes, which many Ascend C kernels call in place of SetFlag and its kin.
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
