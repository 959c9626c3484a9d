// The core's place in the launch, its mask register, and the ordering of its pipes.
#pragma once

#include "ascendc/basic/system.h"
#include "ascendc/cce/registers.h"
#include "ascendc/cce/sync.h"

UNCANNY_INLINE int64_t asc_get_block_idx() { return AscendC::GetBlockIdx(); }
UNCANNY_INLINE int64_t asc_get_block_num() { return AscendC::GetBlockNum(); }

UNCANNY_INLINE void asc_set_mask_count() { set_mask_count(); }
UNCANNY_INLINE void asc_set_mask_norm() { set_mask_norm(); }
UNCANNY_INLINE void asc_set_vector_mask(uint64_t high, uint64_t low) { set_vector_mask(high, low); }

UNCANNY_INLINE void asc_set_flag(pipe_t from, pipe_t to, int32_t id) { set_flag(from, to, id); }
UNCANNY_INLINE void asc_wait_flag(pipe_t from, pipe_t to, int32_t id) { wait_flag(from, to, id); }
UNCANNY_INLINE void asc_pipe_barrier(pipe_t pipe) { pipe_barrier(pipe); }
