// Lets code on the host use an accelerator's memory, at the accelerator's own addresses. Kernels on the CPU model need
// that, since they follow pointers which they find in memory.
//
// A page is fetched when it is first touched, and only the bytes that have changed go back. So the accelerator may go
// on working beside them.
#pragma once

#include <cstdint>

#include "runtime/accelerator.h"

namespace uncanny::runtime {

// Both refresh the mirror. Pages are served while any thread is between the two.
void open_mirror();
void close_mirror();

// Each side comes to see what the other has written. It does nothing while the mirror is closed.
void refresh_mirror();

// For the handler of SIGSEGV. True if the access can now be made again.
bool mirror_page(uintptr_t address) noexcept;

// Does the work after what the running task's stream has handed over, and before what it will.
template <typename Work>
void with_device_memory(const Work& work) {
  Queue* queue = current_queue();
  if (queue == nullptr) return work();
  queue->drain();
  open_mirror();
  try {
    work();
  } catch (...) {
    close_mirror();
    throw;
  }
  close_mirror();
}

}  // namespace uncanny::runtime
