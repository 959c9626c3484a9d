#pragma once

#include <algorithm>

#include "primitives/dims.h"
#include "primitives/pool.h"

namespace uncanny::prim {

// The elements of one window, along one dimension, that lie within the input.
struct Reach {
  [[gnu::always_inline]] constexpr Reach(const Window& window, int64_t position, int64_t length, Pool::Kind kind)
      : first(position * window.stride - window.before), count(window.size), counted(window.size) {
    if (first >= 0 && first + window.span() <= length) [[likely]] {
      return;
    }
    const auto below = [&](int64_t limit) {
      const int64_t room = std::max<int64_t>(limit - first, 0);
      return std::min(window.size, window.dilation == 1 ? room : (room + window.dilation - 1) / window.dilation);
    };
    const int64_t skipped = below(0);
    count = below(length) - skipped;
    counted = kind == Pool::Kind::mean_with_padding ? below(length + window.after) : count;
    first += skipped * window.dilation;
  }

  int64_t first, count;
  int64_t counted;  // by a mean
};

// What a mean divides by, or 0 if its windows differ in that.
inline float common_divisor(const Pool& pool, const Dims& in, const Dims& out) {
  if (pool.divisor != 0) return static_cast<float>(pool.divisor);
  float divisor = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const Window& window = pool.windows[axis];
    for (const int64_t position : {int64_t{0}, out[axis + 1] - 1}) {
      if (Reach(window, position, in[axis + 1], pool.kind).counted != window.size) return 0;
    }
    divisor *= static_cast<float>(window.size);
  }
  return divisor;
}

}  // namespace uncanny::prim
