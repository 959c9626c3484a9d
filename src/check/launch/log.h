// A core's accesses to global memory. Loops make regular ones, so the log stays short however much data they move.
#pragma once

#include <vector>

#include "check/findings.h"
#include "check/launch/view.h"
#include "check/pattern.h"
#include "runtime/memory.h"

namespace uncanny::check {

// To clear is to write zeros, in which order cannot matter. A write-back is the rest of a cache line, which goes to
// memory with the bytes that scalar code stored.
enum class Deed : uint8_t { read, write, atomic, clear, write_back };
inline constexpr size_t kDeeds = 5;

constexpr bool conflict(Deed a, Deed b) {
  if (a == Deed::write || b == Deed::write) return true;
  const auto changes = [](Deed deed) { return deed == Deed::atomic || deed == Deed::clear; };
  return a != b && (changes(a) || changes(b));
}

constexpr const char* verb_of(Deed deed) {
  return std::array{"reads", "writes", "updates atomically", "clears", "writes back"}[index_of(deed)];
}

// Other memory has no requested bytes.
runtime::Allocation allocation_at(uint64_t address);

// Says where global memory lies, as in "bytes 0 to 31 of the allocation of 1024 bytes".
std::string describe_global(Range range, const runtime::Allocation& allocation);

inline constexpr uint32_t kNoEntry = UINT32_MAX;

// What one line of the kernel does in one allocation.
struct Walk {
  Site site;
  Pipe pipe;
  Deed deed;
  bool may_be_unwritten;
  uint32_t last_entry;
  Time last_time;
  Range hull;
  runtime::Allocation allocation;
};

struct Entry {
  Time time_of(uint64_t repeat) const { return first_time + static_cast<Time>(repeat) * time_step; }

  Pattern pattern;
  Time first_time, time_step;
  Time stored;  // when a store went into the cache; its own time is that of the write-back
  uint32_t previous;
  uint32_t view;
  uint32_t fill_view;  // an earlier one for a read that hits the cache
};

struct CoreLog {
  const View& view(uint32_t index) const {
    static const View ignorant;
    return index == 0 ? ignorant : views[index - 1];
  }

  // From the latest back.
  template <typename Visit>
  void for_each_entry(const Walk& walk, const Visit& visit) const {
    for (uint32_t index = walk.last_entry; index != kNoEntry; index = entries[index].previous) visit(entries[index]);
  }

  Rank rank = 0;
  bool signals_unseen = false;  // it flushes lines that it must have used through plain pointers
  std::vector<Walk> walks;
  std::vector<Entry> entries;
  std::vector<View> views;
};

}  // namespace uncanny::check
