// Weighted sums of rows that lie anywhere.
#if defined(UNCANNY_CPU_INDEX_MEMBERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_INDEX_MEMBERS_INL_H
#undef UNCANNY_CPU_INDEX_MEMBERS_INL_H
#else
#define UNCANNY_CPU_INDEX_MEMBERS_INL_H
#endif

#include "backends/cpu/folds/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {

// A row that counts in a sum.
template <typename Number>
struct Member {
  Byte* row;
  int64_t index;
  Number factor;
};

// So many vectors of totals stay in registers while the members pass.
template <typename T, size_t vectors, class At>
HWY_INLINE void add_columns(std::span<const Member<Computed<T>>> members, Computed<T> divisor, At first, Byte* out) {
  constexpr LanesOf<T> d;
  const auto at = [&](size_t k) UNCANNY_IN_LOOP {
    if constexpr (vectors == 1) {
      return first;
    } else {
      return Whole{first.index, k * hn::MaxLanes(d)};
    }
  };
  hn::Vec<LanesOf<T>> totals[vectors];
  for (auto& total : totals) total = hn::Zero(d);
  for (const auto& member : members) {
    HWY_UNROLL(8)
    for (size_t k = 0; k < vectors; ++k) {
      totals[k] = hn::MulAdd(RowOf<T>(member.row).get(at(k)), hn::Set(d, member.factor), totals[k]);
    }
  }
  HWY_UNROLL(8)
  for (size_t k = 0; k < vectors; ++k) {
    RowOf<T>(out).put(at(k), divisor == 1 ? totals[k] : hn::Div(totals[k], hn::Set(d, divisor)));
  }
}

template <typename T>
void add_rows(std::span<const Member<Computed<T>>> members, Computed<T> divisor, size_t width, Byte* out) {
  constexpr size_t n = hn::MaxLanes(LanesOf<T>());
  size_t i = 0;
  for (; i + 8 * n <= width; i += 8 * n) add_columns<T, 8>(members, divisor, Whole{i}, out);
  for (; i + 2 * n <= width; i += 2 * n) add_columns<T, 2>(members, divisor, Whole{i}, out);
  for (; i < width; i += n) add_columns<T, 1>(members, divisor, Part{i, std::min(n, width - i)}, out);
}

}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#endif
