// The innermost loop of every matrix product, and the shuffles that feed and drain it.
#if defined(UNCANNY_CPU_MATMUL_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_MATMUL_TILE_INL_H
#undef UNCANNY_CPU_MATMUL_TILE_INL_H
#else
#define UNCANNY_CPU_MATMUL_TILE_INL_H
#endif

#include <algorithm>

#include "simd/cube/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;
using lanes::as;
using lanes::BF16;
using lanes::F16;
using lanes::Floats;
using lanes::Words;
using lanes::WordTag;
using FloatVector = hn::Vec<Floats>;

inline constexpr int64_t kLanes = hn::MaxLanes(Floats());

// The largest tile of sums that stays in registers.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = kLanes == 16 ? 4 : 2;
inline constexpr int64_t kTileColumns = kTileVectors * kLanes;

template <class Products, int rows, int vectors>
struct Tile {
  using Sums = typename Products::Sums;

  HWY_INLINE Tile() {
    for_each([](auto& sum, int /*row*/, int /*vector*/) HWY_ATTR { sum = hn::Zero(Sums()); });
  }

  // Adds `steps` products to each sum. `left` has rows of 32-bit words, `pitch` of them apart, and `right(step,
  // vector)` gives a vector of words, one for each column.
  template <class Right>
  HWY_INLINE void multiply(const void* left, int64_t pitch, int64_t steps, const Right& right) {
    using Word [[gnu::may_alias]] = uint32_t;
    HWY_UNROLL(2)
    for (int64_t step = 0; step < steps; ++step) {
      Words columns[vectors];
      HWY_UNROLL(4)
      for (int vector = 0; vector < vectors; ++vector) columns[vector] = as<uint32_t>(right(step, vector));
      for_each([&](auto& sum, int row, int vector) HWY_ATTR {
        sum =
            Products::add(hn::Set(WordTag(), static_cast<const Word*>(left)[row * pitch + step]), columns[vector], sum);
      });
    }
  }

  HWY_INLINE void store(float* to, int64_t pitch, bool adds) {
    if (adds) {
      for_each([&](auto& sum, int row, int vector)
                   HWY_ATTR { sum = hn::Add(sum, hn::LoadU(Floats(), to + row * pitch + vector * kLanes)); });
    }
    for_each([&](auto& sum, int row, int vector)
                 HWY_ATTR { hn::StoreU(sum, Floats(), to + row * pitch + vector * kLanes); });
  }

  // Calls `visit(sum, row, vector)`.
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) {
    HWY_UNROLL(16)
    for (int row = 0; row < rows; ++row) {
      HWY_UNROLL(4)
      for (int vector = 0; vector < vectors; ++vector) visit(sums[row][vector], row, vector);
    }
  }

  hn::Vec<Sums> sums[rows][vectors];
};

// Calls `body.operator()<count>()`, for a count from 1 to `most`.
template <int most, class Body>
HWY_INLINE void with_constant(int64_t count, const Body& body) {
  if constexpr (most > 1) {
    if (count < most) return with_constant<most - 1>(count, body);
  }
  body.template operator()<most>();
}

HWY_INLINE void transpose(Words (&square)[kLanes]) {
  HWY_UNROLL(4)
  for (int round = 1; round < kLanes; round *= 2) {
    Words mixed[kLanes];
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(WordTag(), square[i], square[i + kLanes / 2]);
      mixed[2 * i + 1] = hn::InterleaveWholeUpper(WordTag(), square[i], square[i + kLanes / 2]);
    }
    HWY_UNROLL(16)
    for (int64_t i = 0; i < kLanes; ++i) square[i] = mixed[i];
  }
}

// Lane i of the result is the sum of the lanes of vector i.
template <int64_t count = kLanes>
HWY_INLINE FloatVector sums_of_lanes(const float* vectors) {
  if constexpr (count == 1) {
    return hn::LoadU(Floats(), vectors);
  } else {
    const FloatVector low = sums_of_lanes<count / 2>(vectors);
    const FloatVector high = sums_of_lanes<count / 2>(vectors + count / 2 * kLanes);
    return hn::Add(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low));
  }
}

}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
