// How the primitives that work along an axis share their operands among threads.
#pragma once

#include <algorithm>

#include "backends/cpu/parallel.h"
#include "backends/cpu/walk.h"
#include "backends/lines.h"

namespace uncanny::cpu {

struct Lines : prim::Lines {
  using prim::Lines::Lines;

  // Whether an output of this size should go past the caches. That pays only for runs of many whole cache lines.
  bool streams_to(const Tensor& output) const {
    const int64_t run_bytes = (width == 1 ? length : width) * element_bytes;
    return count * matrix_bytes() >= (16 << 20) && (run_bytes % 64 == 0 || run_bytes >= 1024) &&
           reinterpret_cast<uintptr_t>(output.data) % element_bytes == 0;
  }

  // How many columns to take at once: wide tiles suit memory best, but there should be a few to share.
  int64_t tile_width(int64_t most) const {
    while (most > 128 && count * width < 4 * most) most /= 2;
    return std::min(most, width);
  }
};

// Calls `visit(pointers, first, count)` for runs of the walk's positions, which go by its steps.
template <size_t N, class Visit>
void share_runs(const Walk<N>& walk, int64_t cost, const Visit& visit) {
  parallel_for(walk.count(), cost, [&](int64_t begin, int64_t end) {
    walk.for_each_run(begin, end, [&](const auto& at, int64_t count) {
      visit(at, begin, count);
      begin += count;
    });
  });
}

// Calls `visit(pointer, position, part)` for each of the parts at each of the walk's positions.
template <class Visit>
void share_parts(const Walk<1>& walk, int64_t parts, int64_t cost, const Visit& visit) {
  parallel_for(walk.count() * parts, cost, [&](int64_t begin, int64_t end) {
    int64_t position = begin / parts, part = begin % parts;
    walk.for_each(position, (end - 1) / parts + 1, [&](const auto& at) {
      for (; part < parts && begin < end; ++part, ++begin) visit(at[0], position, part);
      part = 0;
      ++position;
    });
  });
}

constexpr int64_t parts_of(int64_t whole, int64_t part) { return whole <= part ? 1 : (whole - 1) / part + 1; }

}  // namespace uncanny::cpu
