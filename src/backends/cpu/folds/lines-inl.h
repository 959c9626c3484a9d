// What operators need beyond the kernel language's passes over rows: 64-bit lanes, columns, and streaming stores.
#if defined(UNCANNY_CPU_FOLDS_LINES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_FOLDS_LINES_INL_H
#undef UNCANNY_CPU_FOLDS_LINES_INL_H
#else
#define UNCANNY_CPU_FOLDS_LINES_INL_H
#endif

#include <hwy/cache_control.h>

#include "backends/cpu/folds/lines.h"
#include "backends/cpu/kernel.h"
#include "simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;
using namespace lanes::rowwise;
using lanes::BF16;
using lanes::F16;
using lanes::Floats;
using simd::Byte;
using simd::Matrix;

// What elements of type T are computed in.
template <typename T>
using Computed = std::conditional_t<lanes::is_short_float<T>, float, std::conditional_t<lanes::is_real<T>, T, int64_t>>;
template <typename T>
using LanesOf = hn::ScalableTag<Computed<T>>;
template <typename T>
using RowOf = Row<T, false, LanesOf<T>>;

// These call `run` with a value of the element type.
template <class Run>
HWY_INLINE auto with_float(Dtype dtype, const Run& run) {
  return dtype == Dtype::f32 ? run(float{}) : dtype == Dtype::f16 ? run(F16{}) : run(BF16{});
}
template <class Run>
HWY_INLINE auto with_real(Dtype dtype, const Run& run) {
  return dtype == Dtype::f64 ? run(double{}) : with_float(dtype, run);
}
template <class Run>
HWY_INLINE auto with_number(Dtype dtype, const Run& run) {
  return dtype == Dtype::i32 ? run(int32_t{}) : dtype == Dtype::i64 ? run(int64_t{}) : with_real(dtype, run);
}

HWY_INLINE Byte* start_of(const Matrix& matrix, size_t row) { return matrix.first + row * matrix.pitch; }

inline simd::Statistic statistic_from(const Tensor& tensor, int64_t first) {
  if (!tensor) return {};
  return {tensor.data + first * bytes_of(tensor.dtype),
          with_float(tensor.dtype, []<typename T>(T) { return lanes::type_of<T>; })};
}

template <class V>
HWY_INLINE auto is_extreme(V x, V max) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) return hn::Or(hn::Eq(x, max), hn::IsNaN(x));
  return hn::Eq(x, max);
}

// A minimum is the maximum with these bits flipped, which reverses the order.
template <class D>
HWY_INLINE hn::Vec<D> flipped_bits(bool is_minimum) {
  if (!is_minimum) return hn::Zero(D());
  return hwy::IsFloat<hn::TFromD<D>>() ? hn::SignBit(D()) : hn::Set(D(), static_cast<hn::TFromD<D>>(-1));
}

template <class Tag>
struct ProductIn {
  using D = Tag;
  static HWY_INLINE hn::Vec<D> none() { return hn::Set(D(), 1); }
  static HWY_INLINE hn::Vec<D> join(hn::Vec<D> a, hn::Vec<D> b) { return hn::Mul(a, b); }
};

// Each lane joined with those before it.
template <class Fold, size_t gap = 1, class V>
HWY_INLINE V running(V x) {
  constexpr hn::DFromV<V> d;
  if constexpr (gap >= hn::MaxLanes(d)) {
    return x;
  } else if constexpr (HWY_TARGET > HWY_AVX3) {
    return running<Fold, 2 * gap>(hn::IfThenElse(hn::FirstN(d, gap), x, Fold::join(x, hn::SlideUpLanes(d, x, gap))));
  } else {
    // Highway slides with VEXPAND here, which takes several times as long.
    constexpr hn::RebindToUnsigned<decltype(d)> du;
    const auto from = hn::And(hn::Iota(du, hn::MaxLanes(d) - gap), hn::Set(du, hn::MaxLanes(d) - 1));
    const auto turned = hn::TableLookupLanes(x, hn::IndicesFromVec(d, from));
    return running<Fold, 2 * gap>(hn::IfThenElse(hn::FirstN(d, gap), x, Fold::join(x, turned)));
  }
}

template <class D, class Visit>
HWY_INLINE void for_each_vector(size_t count, const Visit& visit) {
  constexpr size_t n = hn::MaxLanes(D());
  size_t i = 0;
  HWY_UNROLL(1)
  for (; i + n <= count; i += n) visit(Whole{i});
  if (i < count) visit(Part{i, count - i});
}

// Joins `term(row, at)` down each column. The totals have room for whole vectors.
template <class Fold, class Term>
HWY_INLINE void fold_columns(hn::TFromD<typename Fold::D>* totals, size_t rows, size_t columns, const Term& term) {
  using D = Fold::D;
  const auto add = [&](const auto& terms) UNCANNY_IN_LOOP {
    for_each_vector<D>(columns, [&](auto at) UNCANNY_IN_LOOP {
      hn::Store(Fold::join(hn::Load(D(), totals + at.index), terms(at)), D(), totals + at.index);
    });
  };
  for (size_t i = 0; i < columns; i += hn::MaxLanes(D())) hn::Store(Fold::none(), D(), totals + i);
  size_t row = 0;
  for (; row + 4 <= rows; row += 4) {
    add([&](auto at) UNCANNY_IN_LOOP {
      return Fold::join(Fold::join(term(row, at), term(row + 1, at)), Fold::join(term(row + 2, at), term(row + 3, at)));
    });
  }
  HWY_UNROLL(1)
  for (; row < rows; ++row) add([&](auto at) UNCANNY_IN_LOOP { return term(row, at); });
}

// The CPU fetches ahead only while a pass reads new memory. This lets the other passes fetch the rows that come next.
template <typename T>
class Lookahead {
 public:
  HWY_INLINE Lookahead(const Matrix& matrix, size_t row, size_t length, size_t rows_ahead)
      : first_(matrix.first + (row + (length * sizeof(T) <= kLongestRowBytes ? rows_ahead : 0)) * matrix.pitch) {}
  // For a single pass, it fetches a page ahead, since the CPU stops at a page's end.
  HWY_INLINE Lookahead(const Matrix& matrix, size_t row) : first_(matrix.first + row * matrix.pitch + 4096) {}

  HWY_INLINE void fetch(auto at) const {
    if (at.ahead * sizeof(T) % 64 == 0) hwy::Prefetch(first_ + (at.index + at.ahead) * sizeof(T));
  }

 private:
  static constexpr size_t kLongestRowBytes = 256 << 10;  // beyond which the next would push this one out of the cache

  const Byte* first_;
};

// Stores `compute(at)` for each vector of a row, in order. After streaming, call hwy::FlushStream.
template <typename T, class Compute>
HWY_INLINE void write_row(Byte* first, size_t length, bool streams, const Compute& compute) {
  constexpr LanesOf<T> d;
  constexpr hn::ScalableTag<lanes::Stored<T>> stored;
  constexpr size_t n = hn::MaxLanes(d);
  size_t i = 0;
  const auto write_parts_to = [&](size_t end) UNCANNY_IN_LOOP {
    HWY_UNROLL(1)
    while (i < end) {
      const Part at{i, std::min(n, end - i)};
      RowOf<T>(first).put(at, compute(at));
      i += at.count;
    }
  };
  const auto write_pairs = [&](const auto& put) UNCANNY_IN_LOOP {
    HWY_UNROLL(1)
    for (; i + 2 * n <= length; i += 2 * n) {
      auto* to = reinterpret_cast<lanes::Stored<T>*>(first) + i;
      const auto low = compute(Whole{i});
      const auto high = compute(Whole{i, n});
      if constexpr (std::is_same_v<T, BF16>) {
        put(hn::BitCast(stored, hn::OrderedDemote2To(hn::ScalableTag<BF16>(), low, high)), to);
      } else if constexpr (std::is_same_v<T, F16>) {
        put(hn::Combine(stored, lanes::narrow<T>(d, high), lanes::narrow<T>(d, low)), to);
      } else {
        put(low, to);
        put(high, to + n);
      }
    }
  };
  if (streams) {
    write_parts_to(std::min(length, -reinterpret_cast<uintptr_t>(first) % 64 / sizeof(T)));
    write_pairs([&](auto value, auto* to) UNCANNY_IN_LOOP {
#if HWY_TARGET <= HWY_AVX3
      asm("" : "+v"(value.raw));  // clang makes an ordinary store of it if it can see that the lanes are bfloat16
#endif
      hn::Stream(value, stored, to);
    });
  } else {
    write_pairs([&](auto value, auto* to) UNCANNY_IN_LOOP { hn::StoreU(value, stored, to); });
  }
  write_parts_to(length);
}

}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#endif
