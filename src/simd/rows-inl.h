// Passes over rows. Rows go in batches of one for each lane: a pass leaves a vector of partial results for each row,
// and those are reduced together, so that a short row never waits for a reduction or a division of its own.
#if defined(UNCANNY_SIMD_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_ROWS_INL_H
#undef UNCANNY_SIMD_ROWS_INL_H
#else
#define UNCANNY_SIMD_ROWS_INL_H
#endif

#include <algorithm>

#include "simd/math-inl.h"
#include "simd/rows.h"

#undef UNCANNY_IN_LOOP
#define UNCANNY_IN_LOOP HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE::rowwise {

using Vector = hn::Vec<Floats>;
inline constexpr size_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }

// The argument is a rounded difference already, so one more rounding of it costs little accuracy, and saves a third of
// the operations. The result for 0 is exactly 1.
HWY_INLINE Vector exponential_of_difference(Vector x) {
#if HWY_TARGET <= HWY_AVX3
  const Vector power = hn::Mul(x, all(0x1.715476p0F));
  const Vector fraction = hn::Sub(power, hn::Floor(power));
  Vector series = all(0x1.e974bap-10F);
  for (const float term : {0x1.277866p-7F, 0x1.c91ce4p-5F, 0x1.ebdb58p-3F, 0x1.62e4bap-1F, 1.0F}) {
    series = hn::MulAdd(series, fraction, all(term));
  }
  // An infinite power makes the series NaN, but VSCALEFPS still gives 0 or infinity for it.
  return hn::MulByFloorPow2(series, power);
#else
  return exponential(x);
#endif
}

// Calls `run` with a value of the element type.
template <class Run>
HWY_INLINE auto with_type(isa::Type type, const Run& run) {
  if (type == isa::Type::f32) return run(float{});
  return type == isa::Type::f16 ? run(F16{}) : run(BF16{});
}

// The elements of a row that one vector holds.
struct Whole {
  size_t index;
  size_t ahead = 0;  // a constant to add, kept apart so that an unrolled loop works out one address for each operand
};
struct Part {
  size_t index, count;
  static constexpr size_t ahead = 0;
};

template <typename T, bool may_have_runs = false, class D = Floats>
class Row {
 public:
  using V = hn::Vec<D>;

  HWY_INLINE Row(const Matrix& matrix, size_t row)
      : first_(matrix.first + row * matrix.pitch),
        run_stride_(matrix.run_stride != 0 ? matrix.run_stride : isa::kRunElements * sizeof(T)) {}
  HWY_INLINE explicit Row(Byte* first) : Row({first}, 0) {}

  HWY_INLINE V get(Whole at) const { return widen<T>(D(), hn::LoadU(Elements(), address(at))); }
  HWY_INLINE V get(Part at) const { return widen<T>(D(), hn::LoadN(Elements(), address(at), at.count)); }
  // One element, in every lane.
  HWY_INLINE V repeated(size_t index) const { return widen<T>(D(), hn::Set(Elements(), *address(Whole{index}))); }
  HWY_INLINE void put(Whole at, V value) const { hn::StoreU(narrow<T>(D(), value), Elements(), address(at)); }
  HWY_INLINE void put(Part at, V value) const { hn::StoreN(narrow<T>(D(), value), Elements(), address(at), at.count); }

 private:
  using Elements = hn::Rebind<Stored<T>, D>;

  HWY_INLINE size_t offset(size_t index) const {
    if constexpr (!may_have_runs) return index * sizeof(T);
    return index / isa::kRunElements * run_stride_ + index % isa::kRunElements * sizeof(T);
  }
  HWY_INLINE Stored<T>* address(auto at) const {
    return reinterpret_cast<Stored<T>*>(first_ + offset(at.index) + offset(at.ahead));
  }

  Byte* first_;
  size_t run_stride_;
};

// Ways to fold: what a row starts from, and how two partial results join.
template <class Tag>
struct SumIn {
  using D = Tag;
  static HWY_INLINE hn::Vec<D> none() { return hn::Zero(D()); }
  static HWY_INLINE hn::Vec<D> join(hn::Vec<D> a, hn::Vec<D> b) { return hn::Add(a, b); }
};
using Sum = SumIn<Floats>;

template <class Tag>
struct MaximumIn {
  using D = Tag;
  static HWY_INLINE hn::Vec<D> none() { return hn::Set(D(), hwy::NegativeInfOrLowestValue<hn::TFromD<D>>()); }
  static HWY_INLINE hn::Vec<D> join(hn::Vec<D> a, hn::Vec<D> b) { return maximum(a, b); }
};
using Maximum = MaximumIn<Floats>;

struct Pair {
  Vector first, second;
};

struct TwoSums {
  using D = Floats;
  static HWY_INLINE Pair none() { return {all(0), all(0)}; }
  static HWY_INLINE Pair join(Pair a, Pair b) { return {hn::Add(a.first, b.first), hn::Add(a.second, b.second)}; }
};

template <class M, class V>
HWY_INLINE V choose(M mask, V yes, V no) {
  return hn::IfThenElse(mask, yes, no);
}
HWY_INLINE Pair choose(hn::Mask<Floats> mask, Pair yes, Pair no) {
  return {choose(mask, yes.first, no.first), choose(mask, yes.second, no.second)};
}

// The even and the odd lanes of two vectors.
template <class V>
HWY_INLINE V evens(V low, V high) {
  return hn::ConcatEven(hn::DFromV<V>(), high, low);
}
template <class V>
HWY_INLINE V odds(V low, V high) {
  return hn::ConcatOdd(hn::DFromV<V>(), high, low);
}
HWY_INLINE Pair evens(Pair low, Pair high) { return {evens(low.first, high.first), evens(low.second, high.second)}; }
HWY_INLINE Pair odds(Pair low, Pair high) { return {odds(low.first, high.first), odds(low.second, high.second)}; }

// A pass over one row. Its cost is that of an element, where a copy's is 1.
struct Pass {
  size_t length;
  Pacer& pacer;
  uint32_t cost = 1;

  // Folds with `partial = step(partial, at)`. Each stretch, and each leg of many, starts afresh, which keeps a long
  // sum accurate.
  template <class Fold, class Step>
  HWY_INLINE auto fold(const Step& step) const {
    constexpr typename Fold::D tag;
    constexpr size_t n = hn::MaxLanes(tag);
    constexpr size_t kStretch = 512, kLeg = 128 * kStretch;
    const size_t count = length;
    const size_t unrolled = count & -(4 * n);
    auto total = Fold::none(), earlier_legs = total;
    size_t i = 0;
    while (i < unrolled) {
      const size_t end = std::min(unrolled, i + kStretch);
      pacer.add((end - i) * sizeof(float) * cost);
      auto a = Fold::none(), b = a, c = a, d = a;
      HWY_UNROLL(1)
      do {
        HWY_ASSUME(i % (4 * n) == 0);
        a = step(a, Whole{i});
        b = step(b, Whole{i, n});
        c = step(c, Whole{i, 2 * n});
        d = step(d, Whole{i, 3 * n});
        i += 4 * n;
      } while (i < end);
      total = Fold::join(total, Fold::join(Fold::join(a, b), Fold::join(c, d)));
      if (i >= kLeg) [[unlikely]] {
        if (i % kLeg == 0 || i == unrolled) earlier_legs = Fold::join(earlier_legs, std::exchange(total, Fold::none()));
        if (i == unrolled) total = earlier_legs;
      }
    }
    if (i == count) return total;
    pacer.add((count - i) * sizeof(float) * cost);
    HWY_UNROLL(1)
    for (; i + n <= count; i += n) total = step(total, Whole{i});
    if (i < count) total = choose(hn::FirstN(tag, count - i), step(total, Part{i, count - i}), total);
    return total;
  }

  template <class Visit>
  HWY_INLINE void each(const Visit& visit) const {
    fold<Sum>([&](Vector nothing, auto at) UNCANNY_IN_LOOP {
      visit(at);
      return nothing;
    });
  }
};

// Gives each lane of a vector to the row that it stands for.
template <class V>
class PerRow {
 public:
  HWY_INLINE explicit PerRow(V lanes) { hn::Store(lanes, D(), values_); }
  HWY_INLINE V operator[](size_t row) const { return hn::Set(D(), values_[row]); }

 private:
  using D = hn::DFromV<V>;

  HWY_ALIGN hn::TFromV<V> values_[hn::MaxLanes(D())];
};

// Consecutive rows that stay in the first cache from one pass to the next.
struct Batch {
  static constexpr size_t kElements = 2048;

  size_t first, count;

  template <class D = Floats>
  static HWY_INLINE size_t most_rows(size_t length) {
    return std::clamp<size_t>(kElements / std::max<size_t>(length, 1), 1, hn::MaxLanes(D()));
  }

  template <class D = Floats, class Visit>
  static HWY_INLINE void for_each(size_t rows, size_t length, const Visit& visit) {
    const size_t most = most_rows<D>(length);
    for (size_t first = 0; first < rows; first += most) visit(Batch{first, std::min(most, rows - first)});
  }

  // Lane r of the result joins all the lanes of `partial_of(r)`.
  template <class Fold, class Partial>
  HWY_INLINE auto reduce(const Partial& partial_of) const {
    decltype(Fold::none()) partials[kLanes + 1];
    HWY_UNROLL(1)
    for (size_t row = 0; row < count; ++row) partials[row] = partial_of(row);
    size_t left = count;
    HWY_UNROLL(4)
    for (size_t width = hn::MaxLanes(typename Fold::D()); width > 1; width /= 2) {
      partials[left] = Fold::none();
      left = (left + 1) / 2;
      HWY_UNROLL(1)
      for (size_t i = 0; i < left; ++i) {
        const auto low = partials[2 * i], high = partials[2 * i + 1];
        partials[i] = Fold::join(evens(low, high), odds(low, high));
      }
    }
    return partials[0];
  }

  HWY_INLINE Vector read(const Statistic& statistic) const { return read(statistic, first, count); }
  HWY_INLINE void write(const Statistic& statistic, Vector values) const {
    if (statistic.first != nullptr) write(statistic, first, count, values);
  }

 private:
  static HWY_NOINLINE Vector read(const Statistic& statistic, size_t first, size_t count) {
    return with_type(statistic.type, [&]<typename T>(T) HWY_ATTR {
      if (!statistic.spread) return Row<T>(statistic.first).get(Part{first, count});
      Vector values = all(0);
      for (size_t row = 0; row < count; ++row) {
        const Vector value = Row<T>({statistic.first, isa::kBlockBytes}, first + row).repeated(0);
        values = choose(hn::FirstN(Floats(), row), values, value);
      }
      return values;
    });
  }

  static HWY_NOINLINE void write(const Statistic& statistic, size_t first, size_t count, Vector values) {
    with_type(statistic.type, [&]<typename T>(T) HWY_ATTR {
      if (!statistic.spread) return Row<T>(statistic.first).put(Part{first, count}, values);
      Stored<T> elements[kLanes];
      Row<T>(reinterpret_cast<Byte*>(elements)).put(Whole{0}, values);
      constexpr size_t kCopies = isa::kBlockBytes / sizeof(T);
      const hn::CappedTag<Stored<T>, kCopies> d;
      Byte* block = statistic.first + first * isa::kBlockBytes;
      for (size_t row = 0; row < count; ++row, block += isa::kBlockBytes) {
        for (size_t i = 0; i < kCopies; i += hn::MaxLanes(d)) store(hn::Set(d, elements[row]), d, block, i);
      }
    });
  }
};

}  // namespace uncanny::simd::HWY_NAMESPACE::rowwise
HWY_AFTER_NAMESPACE();

#endif
