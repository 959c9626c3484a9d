// What the files that manage memory share.
#pragma once

#include <array>
#include <mutex>

#include "base/chip.h"
#include "runtime/heap.h"
#include "runtime/observer.h"

namespace uncanny::runtime {

// A heap with a backing keeps its allocations in pages of their own, which an observer can then protect.
class NoBacking final : public Backing {
 public:
  bool attach(uintptr_t /*begin*/, size_t /*bytes*/) override { return true; }
  void detach(uintptr_t /*begin*/, size_t /*bytes*/) override {}
};

struct Memory {
  // Throws unless the device has room for an allocation of `bytes` that takes up `padded`.
  void check_room(int device_id, size_t bytes, size_t padded) const;
  // For when the device has room, and what stands in for it has not.
  [[noreturn]] void refuse_for_lack_of_room(size_t bytes) const;

  std::mutex mutex;
  Accelerator* const accelerator = runtime::accelerator();
  Heap device = accelerator != nullptr ? Heap(accelerator->device_addresses(), accelerator->device_backing()) : Heap();
  NoBacking no_backing;
  Heap pinned{accelerator != nullptr ? &accelerator->pinning() : observer != nullptr ? &no_backing : nullptr};
  std::array<size_t, kMaxDevices> bytes_in_use{};
};

Memory& memory();

// For whenever an allocation ends or changes its bounds.
void advance_epoch();

}  // namespace uncanny::runtime
