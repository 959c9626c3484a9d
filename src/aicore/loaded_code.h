// What the process's loaded programs and libraries say about an address.
#pragma once

#include <cstdint>
#include <string>

#include "aicore/observer.h"

namespace uncanny::aicore {

struct Segment {
  uintptr_t begin = 0;
  uint64_t bytes = 0;
  bool writable = false;
};

// Empty if no loaded file holds the address.
Segment segment_at(uintptr_t address);

// The kernel's own lines behind the site, innermost first, each as "\n    at FILE:LINE". Empty without line tables.
std::string source_lines(Site site);

}  // namespace uncanny::aicore
