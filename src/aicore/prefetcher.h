#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "aicore/global_memory.h"

namespace uncanny::aicore {

// On the device, copies overlap arithmetic. Here they take turns, so memory would idle while a core computes. This
// fetches the long tiles that a kernel will copy next, all side by side, evenly over the work that comes before.
//
// Work is measured in bytes times a cost, which is 1 for a copy within the cache.
class Prefetcher {
 public:
  // For a copy that has just been made.
  void expect(const Trail& trail, uint64_t bytes) {
    if (trail.stride == 0) return;
    // The work on a small tile is over before memory answers.
    const intptr_t tiles_ahead = trail.outgrows_cache && bytes <= kSmallTileBytes ? 2 : 1;
    const uintptr_t address = trail.last + tiles_ahead * trail.stride;
    if (!trail.outgrows_cache) {
      // A start is enough for the CPU's own prefetcher, which cannot foresee a jump.
      if (trail.stride != static_cast<intptr_t>(bytes)) fetch_lines(address, address + 4 * simd::kLineBytes);
      return;
    }
    auto* range = std::ranges::find(ranges_, &trail, &Range::trail);
    if (range == ranges_.end()) range = std::ranges::min_element(ranges_, {}, &Range::begun_at);
    const uint64_t period = range->trail == &trail ? worked_ - range->begun_at : 0;
    // A little faster than last time, so as to finish first.
    *range = {&trail, address & -simd::kLineBytes, address + bytes, worked_,
              bytes * (kPaceUnit + kPaceUnit / 8) / std::max(period, bytes)};
    active_ |= 1U << (range - ranges_.begin());
  }

  bool is_idle() const { return active_ == 0; }

  // Fetches the share that goes with this much work.
  void advance(uint64_t work) {
    worked_ += work;
    for (uint32_t left = active_; left != 0; left &= left - 1) {
      Range& range = ranges_[std::countr_zero(left)];
      const uintptr_t until = std::min(range.end, range.next + work * range.pace / kPaceUnit);
      fetch_lines(std::exchange(range.next, until), until);
      if (until == range.end) active_ &= ~(left & -left);
    }
  }

  // Calls `work(done, bytes)` on steps of the whole, with some fetching before each.
  template <typename Work>
  void interleave(uint64_t bytes, uint64_t cost, const Work& work) {
    const uint64_t step = cost > 1 ? 512 : 2048;
    uint64_t done = 0;
    for (; !is_idle() && bytes - done >= 2 * step; done += step) {
      advance(step * cost);
      work(done, step);
    }
    advance((bytes - done) * cost);
    work(done, bytes - done);
  }

  void clear() { active_ = 0; }

 private:
  static constexpr uint64_t kPaceUnit = 1024;
  static constexpr uint64_t kSmallTileBytes = 4096;

  struct Range {
    const Trail* trail;
    uintptr_t next;
    uintptr_t end;
    uint64_t begun_at;
    uint64_t pace;  // bytes to fetch for each kPaceUnit of work
  };

  // The lines that start in the range.
  static void fetch_lines(uintptr_t begin, uintptr_t end) {
    for (uintptr_t line = (begin + simd::kLineBytes - 1) & -simd::kLineBytes; line < end; line += simd::kLineBytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
    }
  }

  uint32_t active_ = 0;  // a bit for each range
  uint64_t worked_ = 0;
  std::array<Range, 6> ranges_ = {};
};

}  // namespace uncanny::aicore
