// What memory.cpp and virtual_memory.cpp share.
#pragma once

#include <array>
#include <mutex>

#include "base/chip.h"
#include "runtime/heap.h"

namespace uncanny::runtime {

struct Memory {
  // Throws unless the device has room for an allocation of `bytes` that takes up `padded`.
  void check_room(int device_id, size_t bytes, size_t padded) const;

  std::mutex mutex;
  Heap device;
  Heap pinned;
  std::array<size_t, kMaxDevices> bytes_in_use{};
};

Memory& memory();

// For whenever an allocation ends or changes its bounds.
void advance_epoch();

}  // namespace uncanny::runtime
