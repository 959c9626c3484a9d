// Ordering between the pipes of one core, and between cores by hardware flags.
#pragma once

#include "ascendc/frame/event.h"
#include "ascendc/frame/global_tensor.h"

namespace uncanny::basic {

UNCANNY_INLINE void meet_all_cores(bool vectors_only) {
  using isa::CrossCoreMode;
  using isa::Pipe;
  enum : uint32_t { cubes_met = 11, vectors_arrived, all_met, peers_met };  // above the ids that kernels may use
  const isa::CoreState& core = isa::core();
  isa::barrier(Pipe::all);
  if (vectors_only && core.is_cube && core.is_mixed) return;
  const Pipe pipe = core.is_cube ? Pipe::fix : Pipe::mte3;
  if (vectors_only || !core.is_mixed) {
    uncanny_core_set_cross_flag(CrossCoreMode::same_kind, pipe, peers_met);
    uncanny_core_wait_cross_flag(peers_met);
  } else if (core.is_cube) {
    uncanny_core_wait_cross_flag(vectors_arrived);
    uncanny_core_set_cross_flag(CrossCoreMode::same_kind, pipe, cubes_met);
    uncanny_core_wait_cross_flag(cubes_met);
    uncanny_core_set_cross_flag(CrossCoreMode::cube_and_vectors, pipe, all_met);
  } else {
    uncanny_core_set_cross_flag(CrossCoreMode::cube_and_vectors, pipe, vectors_arrived);
    uncanny_core_wait_cross_flag(all_met);
  }
}

}  // namespace uncanny::basic

namespace AscendC {

template <HardEvent event>
UNCANNY_INLINE void SetFlag(int32_t id) {
  uncanny::isa::set_flag(uncanny::frame::flag_of(event, id));
}

template <HardEvent event>
UNCANNY_INLINE void WaitFlag(int32_t id) {
  uncanny::isa::wait_flag(uncanny::frame::flag_of(event, id));
}

template <pipe_t from, pipe_t to>
class TQueSync {
 public:
  UNCANNY_INLINE void SetFlag(TEventID id) { uncanny::isa::set_flag(flag(id)); }
  UNCANNY_INLINE void WaitFlag(TEventID id) { uncanny::isa::wait_flag(flag(id)); }

 private:
  static_assert(from != PIPE_ALL && to != PIPE_ALL, "a flag joins two single pipes");
  static constexpr uncanny::isa::Flag flag(TEventID id) {
    return {uncanny::frame::pipe_of(from), uncanny::frame::pipe_of(to), id};
  }
};

template <pipe_t pipe>
UNCANNY_INLINE void PipeBarrier() {
  uncanny::isa::barrier(uncanny::frame::pipe_of(pipe));
}

// Keeps the compiler from moving scalar accesses across it.
UNCANNY_INLINE void Barrier() { __asm__ volatile("" ::: "memory"); }

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

template <MemDsbT memory>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void DataSyncBarrier() {
  uncanny::isa::barrier(uncanny::isa::Pipe::all);
}

template <uint8_t mode, pipe_t pipe>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void CrossCoreSetFlag(uint16_t id) {
  static_assert(mode <= 2, "this chip has cross-core modes 0, 1 and 2");
  uncanny_core_set_cross_flag(static_cast<uncanny::isa::CrossCoreMode>(mode), uncanny::frame::pipe_of(pipe), id);
}

template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void CrossCoreWaitFlag(uint16_t id) {
  uncanny_core_wait_cross_flag(id);
}

// Older names for mode 2.
template <pipe_t pipe>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void NotifyEvent(uint16_t id) {
  uncanny_core_set_cross_flag(uncanny::isa::CrossCoreMode::cube_and_vectors, uncanny::frame::pipe_of(pipe), id);
}
UNCANNY_INLINE UNCANNY_NOT_ON_310P void WaitEvent(uint16_t id) { uncanny_core_wait_cross_flag(id); }

// The model's cross-core flags need no memory.
UNCANNY_INLINE UNCANNY_NOT_ON_310P void SetSyncBaseAddr(uint64_t /*address*/) {}

// These let kernels overlap within a fused super kernel. A launch of its own starts after the last has ended.
template <pipe_t vector_pipe = PIPE_MTE3, pipe_t cube_pipe = PIPE_FIX>
UNCANNY_INLINE void SetNextTaskStart() {}
UNCANNY_INLINE void WaitPreTaskEnd() {}

template <bool isAIVOnly = true>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void SyncAll() {
  uncanny::basic::meet_all_cores(isAIVOnly);
}

enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T, CacheLine lines, DcciDst target = DcciDst::CACHELINE_OUT>
UNCANNY_INLINE void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
  uncanny_core_flush_cache(lines == CacheLine::SINGLE_CACHE_LINE ? tensor.address_ : nullptr);
}

// UB is not cached.
template <typename T, CacheLine lines, DcciDst target>
UNCANNY_INLINE void DataCacheCleanAndInvalid(const LocalTensor<T>& /*tensor*/) {
  if (lines == CacheLine::ENTIRE_DATA_CACHE) uncanny_core_flush_cache(nullptr);
}

// Hints that change no result.
template <typename T>
UNCANNY_INLINE void DataCachePreload(const GlobalTensor<uint64_t>& /*tensor*/, T /*byte_offset*/) {}
UNCANNY_INLINE void ICachePreLoad(int64_t /*length*/) {}
UNCANNY_INLINE int64_t GetICachePreloadStatus() { return 0; }

}  // namespace AscendC
