// What the process's loaded programs and libraries say about an address.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "aicore/observer.h"

namespace uncanny::aicore {

struct Segment {
  uintptr_t begin = 0;
  uint64_t bytes = 0;
  bool writable = false;
};

// Empty if no loaded file holds the address.
Segment segment_at(uintptr_t address);

// Return addresses, innermost first.
using Trace = std::vector<Site>;

// The calls that have led here.
Trace current_trace(size_t most);

struct Frame {
  std::string file;  // the program or library, if there is no line
  uint32_t line, column;
  std::string function;
};

// The frames of the user's own code, inlined ones included. Those with no line are left out if any has one.
std::vector<Frame> user_frames(const Trace& trace);

// The kernel's own lines behind the site, innermost first, each as "\n    at FILE:LINE". Empty without line tables.
std::string source_lines(Site site);

}  // namespace uncanny::aicore
