// Moves rows of any float dtype to and from floats in the first cache, so that a kernel is written for those alone.
#if defined(UNCANNY_CPU_SERVING_STAGE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_SERVING_STAGE_INL_H
#undef UNCANNY_CPU_SERVING_STAGE_INL_H
#else
#define UNCANNY_CPU_SERVING_STAGE_INL_H
#endif

#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/lookup.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {

using prim::RowFinder;

// `to` is aligned, and its last vector is filled up with zeros.
inline HWY_NOINLINE void stage_in(Dtype dtype, uint8_t* from, int64_t length, float* to) {
  with_float(dtype, [&]<typename T>(T) UNCANNY_IN_LOOP { widen_row<T>(from, length, to); });
}

// To `count` pieces of a row, which lie `step` bytes apart. It may read up to a vector past the floats. An INT8 is
// rounded and saturated.
inline HWY_NOINLINE void stage_out(const float* from, int64_t length, Dtype dtype, uint8_t* to, int64_t count = 1,
                                   int64_t step = 0) {
  const auto narrow = [&]<typename T>(T) UNCANNY_IN_LOOP {
    for (; count != 0; --count, from += length, to += step) {
      for_vectors(length, [&](auto at) UNCANNY_IN_LOOP { Row<T>(to).put(at, hn::LoadU(Floats(), from + at.index)); });
    }
  };
  dtype == Dtype::i8 ? narrow(int8_t{}) : with_float(dtype, narrow);
}

// A row, cut into tiles that keep a few of them in the first cache.
struct ColumnTiles {
  static constexpr int64_t kWidth = 512;

  explicit ColumnTiles(int64_t columns) : columns(columns), count((columns + kWidth - 1) / kWidth) {}

  // Items count through the tiles of one row after another.
  int64_t row(int64_t item) const { return item / count; }
  int64_t first(int64_t item) const { return item % count * kWidth; }
  int64_t width(int64_t item) const { return std::min(kWidth, columns - first(item)); }
  int64_t usual_width() const { return std::min(kWidth, columns); }

  int64_t columns, count;
};

}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#endif
