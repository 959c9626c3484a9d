#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "aicore/global_memory.h"

namespace uncanny::aicore {

// On the device, copies overlap arithmetic. Here they take turns, so memory would idle while a core computes. This
// fetches the tiles that a kernel is about to copy into the cache meanwhile.
class Prefetcher {
 public:
  static constexpr uint64_t kLine = 64;

  // Called for each copy that continues a steady walk through global memory.
  void expect(const Trail& trail, uint64_t bytes) {
    if (trail.window.bytes < kSmallestAllocation || trail.stride == 0) return;
    if (bytes > kShortTile) {
      queue(trail.last + trail.stride, bytes);
    } else {
      fetch(trail.last + trail.stride * kTilesAhead, bytes);
    }
  }

  void expect_rows(const Trail& trail, uint64_t rows, uint64_t bytes, uint64_t pitch) {
    if (rows == 1 || pitch == bytes) {
      expect(trail, rows * bytes);
    } else if (trail.window.bytes >= kSmallestAllocation && trail.stride != 0) {
      for (uint64_t row = 0; row < rows; ++row) fetch(trail.last + trail.stride + row * pitch, bytes);
    }
  }

  bool has_work() const { return count_ != 0; }

  // Fetches some of the queued tiles, in step with that many bytes of arithmetic.
  void advance(uint64_t bytes) {
    Range& range = ranges_[first_];
    const uint64_t step = std::min(bytes, range.bytes);
    fetch(range.begin, step);
    range = {range.begin + step, range.bytes - step};
    if (range.bytes == 0) drop_oldest();
  }

  void clear() { count_ = 0; }

  static void fetch(uintptr_t address, uint64_t bytes) {
    for (uintptr_t line = address & -kLine; line < address + bytes; line += kLine) {
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
    }
  }

 private:
  static constexpr uint64_t kSmallestAllocation = 512 << 10;  // smaller ones stay in the cache
  static constexpr uint64_t kShortTile = 1024;                // is fetched at once
  static constexpr intptr_t kTilesAhead = 8;

  struct Range {
    uintptr_t begin;
    uint64_t bytes;
  };

  void queue(uintptr_t address, uint64_t bytes) {
    if (count_ == ranges_.size()) drop_oldest();
    ranges_[(first_ + count_++) % ranges_.size()] = {address, bytes};
  }

  void drop_oldest() {
    first_ = (first_ + 1) % ranges_.size();
    --count_;
  }

  uint32_t count_ = 0;
  uint32_t first_ = 0;
  std::array<Range, 4> ranges_ = {};
};

}  // namespace uncanny::aicore
