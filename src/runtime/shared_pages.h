// Moves pages of device memory into a file and back, at the same addresses, while tasks go on using them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/memory_file.h"

namespace uncanny::runtime {

// It is made and destroyed under the memory's mutex.
class SharedPages {
 public:
  SharedPages(uintptr_t begin, uintptr_t end);
  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  // Other processes keep the file, with what it last held.
  ~SharedPages();

  // For a forked child, whose writes must not reach its parent.
  void stop_writing_through() const;

  const uintptr_t begin, end;
  const MemoryFile file;
};

// For the handler of SIGSEGV: pages cannot be written while they move. True if the access is to be made again.
bool await_moved_pages(uintptr_t address) noexcept;

}  // namespace uncanny::runtime
