#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "runtime/accelerator.h"
#include "runtime/memory.h"

namespace uncanny::runtime {

// Hands out spans of a range of addresses, best fit first. The range is accessible up to the highest span ever taken
// and faults beyond it. Spans that come back stay mapped, so a task that still uses one cannot crash.
class Arena {
 public:
  // Up to `kept_bytes` of free pages stay resident, to spare the system calls. The pages of a range that is not the
  // host's are left alone.
  Arena(uintptr_t begin, uintptr_t end, size_t kept_bytes, bool is_hosts);

  std::optional<uintptr_t> take(size_t bytes);
  void give_back(uintptr_t begin, size_t bytes);

 private:
  struct Hole {
    size_t bytes;
    size_t resident_bytes;  // pages past this many bytes from its start have gone back to the system
  };
  using Holes = std::map<uintptr_t, Hole>;

  void add(uintptr_t begin, Hole hole);
  Hole remove(Holes::iterator hole);
  void release_pages();

  Holes holes_;
  std::set<std::pair<size_t, uintptr_t>> holes_by_size_;
  std::set<uintptr_t> resident_holes_;
  uintptr_t accessible_end_;
  size_t resident_bytes_ = 0;
  const size_t kept_bytes_;
  const bool is_hosts_;
};

// Allocations with gaps between them, in a reserved range of addresses. All records are kept outside that range, where
// stray writes cannot reach them. Only `contains` is thread-safe.
class Heap {
 public:
  using Range = Accelerator::Range;

  // In the host's memory. With a backing, no two allocations share a page.
  explicit Heap(Backing* backing = nullptr) : Heap(reserve(), backing, /*is_hosts=*/true) {}
  // In an accelerator's.
  Heap(Range range, Backing& backing) : Heap(range, &backing, /*is_hosts=*/false) {}

  // Fills in `begin`; nothing if the addresses or the backing have run out.
  std::optional<Allocation> allocate(Allocation allocation);
  void free(uintptr_t begin);

  // Whole huge pages that belong to no allocation, unless `set_mapped` says so.
  std::optional<uintptr_t> take_span(size_t bytes);
  void give_back_span(uintptr_t begin, size_t bytes);
  // Replaces the allocations inside such a span. They cannot be freed.
  void set_mapped(uintptr_t begin, size_t bytes, std::span<const Allocation> allocations);
  bool is_mapped(uintptr_t begin) const { return blocks_.at(begin).span.bytes == 0; }

  std::optional<Allocation> at_or_below(uintptr_t address) const;
  std::vector<Allocation> all() const;
  bool contains(uintptr_t address) const { return address - range_.begin < range_.bytes; }

 private:
  static constexpr size_t kStaggers = 128;

  struct Block {
    Allocation allocation;
    Range span;
    size_t stagger_index;
  };

  Heap(Range range, Backing* backing, bool is_hosts);
  static Range reserve();
  size_t small_span(size_t bytes) const;
  uintptr_t sixteenth(size_t index) const { return range_.begin + range_.bytes / 16 * index; }

  const Range range_;
  Backing* const backing_;
  const bool is_hosts_;
  Arena small_;
  Arena large_;
  std::map<uintptr_t, Block> blocks_;
  std::array<uint32_t, kStaggers> stagger_users_ = {};
};

}  // namespace uncanny::runtime
