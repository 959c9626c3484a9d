// How gradients go from a panel of queries to the keys.
#if defined(UNCANNY_CPU_ATTENTION_STRIPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_ATTENTION_STRIPS_INL_H
#undef UNCANNY_CPU_ATTENTION_STRIPS_INL_H
#else
#define UNCANNY_CPU_ATTENTION_STRIPS_INL_H
#endif

#include "backends/cpu/attention/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::attention::HWY_NAMESPACE {

// The sums over a panel's queries have the width along their lanes, so they take the queries' rows in strips of kPanel
// columns. A word there pairs a query with the one kLanes after it, as `paired` does a panel's two vectors.
template <int64_t packed>
constexpr int64_t strip_floats(int64_t width) {
  return divided_up(width, kPanel) * kPanel * kPanel / packed;
}

template <typename T>
HWY_NOINLINE void to_strips(std::span<uint8_t* const> rows, int64_t width, float* strips) {
  constexpr int64_t kDepth = kPanel / kPacked<T>;
  for (int64_t at = 0; at < divided_up(width, kPanel) * kPanel; at += kLanes) {
    const auto get = [&](int64_t row) UNCANNY_IN_LOOP {
      if (row >= std::ssize(rows) || at >= width) return all(0);
      return at + kLanes <= width ? Row<T>(rows[row]).get(Whole(at)) : Row<T>(rows[row]).get(Part(at, width - at));
    };
    float* to = strips + (at & -kPanel) * kDepth + at % kPanel;
    HWY_UNROLL(1)
    for (int64_t i = 0; i < kDepth; ++i)
      store(kPacked<T> == 1 ? get(i) : paired(get(i), get(i + kDepth)), to + i * kPanel);
  }
}

// Adds `scale` times the strips' rows to each key's, by that key's words of factors.
template <int64_t packed>
HWY_NOINLINE void add_to_keys(const float* factors, int64_t first, int64_t end, const float* strips, int64_t width,
                              float scale, float* tile, int64_t pitch) {
  constexpr int64_t kDepth = kPanel / packed;
  for (int64_t column = 0; column < width; column += kPanel) {
    for (int64_t key = first; key < end; key += kRows) {
      Sums sums = {};
      multiply<packed>(factors + key * kPanel, kPanel, 1, strips + column * kDepth, kDepth, sums);
      for (int64_t r = 0; r < kRows; ++r) {
        for (int64_t v = 0; v < kVectors; ++v) {
          float* earlier = tile + (key + r) * pitch + column + v * kLanes;
          store(hn::MulAdd(sums[r][v], all(scale), load(earlier)), earlier);
        }
      }
    }
  }
}

// Makes words across the keys, from a row of the panel's numbers for each.
HWY_INLINE void pair_keys(int64_t first, int64_t end, const float* rows, float* words) {
  for (int64_t key = first; key < end; key += 2) {
    const float* even = rows + key * kPanel;
    for (int64_t i = 0; i < kPanel; i += kLanes) {
      store(rounded_pair(load(even + i), load(even + kPanel + i)), words + key / 2 * kPanel + i);
    }
  }
}

// Each row's first vector takes the words across its queries.
HWY_INLINE void pair_queries(int64_t first, int64_t end, float* rows) {
  for (float* row = rows + first * kPanel; row < rows + end * kPanel; row += kPanel) {
    store(rounded_pair(load(row), load(row + kLanes)), row);
  }
}

}  // namespace uncanny::cpu::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
