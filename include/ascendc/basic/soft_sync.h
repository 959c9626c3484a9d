// Ordering between cores through a zeroed workspace in global memory, with one block of it for each signal.
#pragma once

#include "ascendc/basic/copy.h"
#include "ascendc/basic/sync.h"
#include "ascendc/basic/system.h"

namespace uncanny::basic {

// Reads and writes the workspace through one block of UB.
class Signals {
 public:
  UNCANNY_INLINE Signals(const AscendC::GlobalTensor<int32_t>& workspace, const AscendC::LocalTensor<int32_t>& staging)
      : workspace_(workspace), staging_(staging) {
    isa::barrier(isa::Pipe::all);
  }

  UNCANNY_INLINE int32_t read(int64_t slot) const {
    move_count(staging_, workspace_[slot * kSlot], kSlot);
    isa::hand_over(isa::Pipe::mte2, isa::Pipe::s);
    return staging_.GetValue(0);
  }

  UNCANNY_INLINE void write(int64_t slot, int32_t value) const {
    for (uint32_t i = 0; i < kSlot; ++i) staging_.SetValue(i, value);
    isa::hand_over(isa::Pipe::s, isa::Pipe::mte3);
    move_count(workspace_[slot * kSlot], staging_, kSlot);
    isa::hand_over(isa::Pipe::mte3, isa::Pipe::s);
  }

  // Passes a signal through a slot that is 0 while empty.
  UNCANNY_INLINE void send(int64_t slot) const {
    while (read(slot) != 0) uncanny_core_poll();
    write(slot, 1);
  }
  UNCANNY_INLINE void receive(int64_t slot) const {
    while (read(slot) == 0) uncanny_core_poll();
    write(slot, 0);
  }

 private:
  static constexpr uint32_t kSlot = isa::kBlockBytes / sizeof(int32_t);

  const AscendC::GlobalTensor<int32_t>& workspace_;
  const AscendC::LocalTensor<int32_t>& staging_;
};

UNCANNY_INLINE int64_t vector_cores() { return AscendC::GetBlockNum() * AscendC::GetSubBlockNum(); }

}  // namespace uncanny::basic

namespace AscendC {

// Each core counts its arrivals in its own slot, and waits until no other's count is behind.
template <bool isAIVOnly = true>
UNCANNY_INLINE void SyncAll(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& staging,
                            int32_t used_cores = 0) {
  if (uncanny::isa::core().is_cube) return;
  const int64_t cores = used_cores != 0 ? used_cores : uncanny::basic::vector_cores();
  uncanny::isa::require_field(cores, 1, uncanny::basic::vector_cores(), "SyncAll waits for {} cores, more than run");
  const uncanny::basic::Signals signals(workspace, staging);
  const int32_t round = signals.read(GetBlockIdx()) + 1;
  signals.write(GetBlockIdx(), round);
  for (int64_t other = 0; other < cores; ++other) {
    while (signals.read(other) < round) uncanny_core_poll();
  }
}

// Both name the core that sets.
template <bool isAIVOnly = true>
UNCANNY_INLINE void IBSet(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& staging, int32_t block,
                          int32_t event) {
  if (uncanny::isa::core().is_cube) return;
  uncanny::basic::Signals(workspace, staging).send(GetBlockNum() * (isAIVOnly ? 1 : 2) * event + block);
}

template <bool isAIVOnly = true>
UNCANNY_INLINE void IBWait(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& staging, int32_t block,
                           int32_t event) {
  if (uncanny::isa::core().is_cube) return;
  uncanny::basic::Signals(workspace, staging).receive(GetBlockNum() * (isAIVOnly ? 1 : 2) * event + block);
}

// What lies between WaitPreBlock and NotifyNextBlock runs on one core after another.
UNCANNY_INLINE void InitDetermineComputeWorkspace(const GlobalTensor<int32_t>& workspace,
                                                  const LocalTensor<int32_t>& staging) {
  if (uncanny::isa::core().is_cube) return;
  uncanny::basic::Signals(workspace, staging).write(GetBlockIdx(), 0);
  uncanny::basic::meet_all_cores(true);
}

UNCANNY_INLINE void WaitPreBlock(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& staging) {
  if (uncanny::isa::core().is_cube || GetBlockIdx() == 0) return;
  uncanny::basic::Signals(workspace, staging).receive(GetBlockIdx() - 1);
}

UNCANNY_INLINE void NotifyNextBlock(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& staging) {
  if (uncanny::isa::core().is_cube || GetBlockIdx() + 1 == uncanny::basic::vector_cores()) return;
  uncanny::basic::Signals(workspace, staging).send(GetBlockIdx());
}

}  // namespace AscendC
