// Reductions and cumulative sums along either axis of a matrix, and progressions.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/fold.cpp"
#include <hwy/foreach_target.h>

#include "simd/math-inl.h"
#include "simd/matrices.h"
#include "simd/workspace.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::Summary;
using V = hn::Vec<Floats>;

constexpr size_t kLanes = hn::MaxLanes(Floats());
// A row is folded in this many lanes on every target, so that all round alike.
constexpr size_t kStrands = 16;

template <typename T, Summary summary>
struct Folder {
  static HWY_INLINE V identity() {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    constexpr float values[] = {-0.0F, -0.0F, 1, -infinity, infinity, 0, 1};
    return hn::Set(Floats(), values[static_cast<size_t>(summary)]);
  }

  static HWY_INLINE V leaf(const Byte* src, size_t index) {
    const Floats d;
    const V value = load_as<T>(d, src, index);
    if constexpr (summary != Summary::any && summary != Summary::all) return value;
    return hn::IfThenZeroElse(hn::Eq(value, hn::Zero(d)), hn::Set(d, 1));
  }

  static HWY_INLINE V combine(V a, V b) {
    if constexpr (summary == Summary::sum) return hn::Add(a, b);
    if constexpr (summary == Summary::product) return hn::Mul(a, b);
    return summary == Summary::max || summary == Summary::any ? maximum(a, b) : minimum(a, b);
  }

  static HWY_INLINE V four(const Byte* src, size_t index, size_t step) {
    return combine(combine(leaf(src, index), leaf(src, index + step)),
                   combine(leaf(src, index + 2 * step), leaf(src, index + 3 * step)));
  }

  // Like the Basic API's, a finite sum of halves stops at the largest half.
  static HWY_INLINE auto result(V total, float divisor) {
    const Floats d;
    if (summary == Summary::sum && divisor != 1) total = hn::Div(total, hn::Set(d, divisor));
    if constexpr (summary == Summary::sum && std::is_same_v<T, F16>) {
      total = hn::IfThenElse(hn::IsFinite(total), hn::Clamp(total, hn::Set(d, -65504), hn::Set(d, 65504)), total);
    }
    return narrow<T>(d, total);
  }

  // The result is in every lane.
  static HWY_INLINE V row(const Byte* src, size_t count) {
    const Floats d;
    constexpr size_t parts = kStrands / kLanes;
    V totals[parts];
    for (V& total : totals) total = identity();
    size_t i = 0;
    for (; i + 4 * kStrands <= count; i += 4 * kStrands) {
      for (size_t p = 0; p < parts; ++p) totals[p] = combine(totals[p], four(src, i + p * kLanes, kStrands));
    }
    for (; i < count; i += kStrands) {
      for (size_t p = 0, at = i; p < parts; ++p, at += kLanes) {
        const auto within = hn::FirstN(d, at < count ? count - at : 0);
        totals[p] = combine(totals[p], hn::IfThenElse(within, leaf(src, at), identity()));
      }
    }
    for (size_t apart = parts / 2; apart > 0; apart /= 2) {
      for (size_t p = 0; p < apart; ++p) totals[p] = combine(totals[p], totals[p + apart]);
    }
    V total = totals[0];
#if HWY_MAX_BYTES >= 64
    total = combine(total, hn::ConcatLowerUpper(d, total, total));
#endif
#if HWY_MAX_BYTES >= 32
    total = combine(total, hn::SwapAdjacentBlocks(total));
#endif
    total = combine(total, hn::Shuffle1032(total));
    return combine(total, hn::Reverse2(d, total));
  }

  static void each_row(const MatrixFold& fold, float divisor) {
    for (size_t i = 0; i < fold.rows; ++i) {
      const V total = row(fold.src.data + i * fold.src.pitch * sizeof(T), fold.columns);
      const Stored<T> first = hn::GetLane(result(total, divisor));
      std::memcpy(fold.dst + i * sizeof first, &first, sizeof first);
    }
  }

  static float* column_totals(size_t columns) {
    auto* totals = workspace<float>(columns);
    for (size_t i = 0; i < columns; i += kLanes) hn::StoreU(identity(), Floats(), totals + i);
    return totals;
  }

  static HWY_INLINE V accumulate(float* total, V value) {
    value = combine(hn::LoadU(Floats(), total), value);
    hn::StoreU(value, Floats(), total);
    return value;
  }

  static void each_column(const MatrixFold& fold, float divisor) {
    const auto [src, pitch] = fold.src;
    const size_t columns = fold.columns;
    float* totals = column_totals(columns);
    size_t r = 0;
    for (; r + 4 <= fold.rows; r += 4) {
      for (size_t i = 0; i < columns; i += kLanes) accumulate(totals + i, four(src, r * pitch + i, pitch));
    }
    for (; r < fold.rows; ++r) {
      for (size_t i = 0; i < columns; i += kLanes) accumulate(totals + i, leaf(src, r * pitch + i));
    }
    store_vectors(hn::Rebind<Stored<T>, Floats>(), fold.dst, columns,
                  [&](size_t i) HWY_ATTR { return result(hn::LoadU(Floats(), totals + i), divisor); });
  }
};

// `Other` is the type that the summary takes besides float.
template <Summary summary, typename Other>
void fold_as(const MatrixFold& fold, float divisor = 1) {
  const auto run = [&]<typename T>() {
    return fold.along_rows ? Folder<T, summary>::each_row(fold, divisor)
                           : Folder<T, summary>::each_column(fold, divisor);
  };
  return fold.type == isa::Type::f32 ? run.template operator()<float>() : run.template operator()<Other>();
}

void fold_any(const MatrixFold& fold, Summary summary) {
  // clang-format off
  switch (summary) {
    case Summary::sum: return fold_as<Summary::sum, F16>(fold);
    case Summary::mean: return fold_as<Summary::sum, F16>(fold, fold.along_rows ? fold.columns : fold.rows);
    case Summary::product: return fold_as<Summary::product, F16>(fold);
    case Summary::max: return fold_as<Summary::max, F16>(fold);
    case Summary::min: return fold_as<Summary::min, F16>(fold);
    case Summary::any: return fold_as<Summary::any, uint8_t>(fold);
    case Summary::all: return fold_as<Summary::all, uint8_t>(fold);
  }
  // clang-format on
}

// In groups of eight, so that only one addition in each waits for the group before.
template <typename T>
void scan_row(Byte* dst, const Byte* src, size_t count) {
  const hn::FixedTag<float, 4> d;
  const hn::Rebind<Stored<T>, decltype(d)> out;
  const auto scan = [&](size_t index) HWY_ATTR {
    const auto values = load_as<T>(d, src, index);
    const auto pairs = hn::Add(values, hn::ShiftLeftLanes<1>(d, values));
    return hn::Add(pairs, hn::ShiftLeftLanes<2>(d, pairs));
  };
  auto carried = hn::Zero(d);
  for (size_t i = 0; i < count; i += 8) {
    const auto low = scan(i);
    const auto high = hn::Add(carried, hn::Add(hn::Broadcast<3>(low), scan(i + 4)));
    store(narrow<T>(d, hn::Add(carried, low)), out, dst, i);
    store(narrow<T>(d, high), out, dst, i + 4);
    carried = hn::Broadcast<3>(high);
  }
}

template <typename T>
void scan(const MatrixFold& given) {
  using Sums = Folder<T, Summary::sum>;
  const MatrixFold fold = given;
  float* totals = fold.along_rows ? nullptr : Sums::column_totals(fold.columns);
  for (size_t row = 0; row < fold.rows; ++row) {
    Byte* dst = fold.dst + row * fold.src.pitch * sizeof(T);
    const Byte* src = fold.src.data + row * fold.src.pitch * sizeof(T);
    if (fold.along_rows) {
      scan_row<T>(dst, src, fold.columns);
      continue;
    }
    store_vectors(hn::Rebind<Stored<T>, Floats>(), dst, fold.columns, [&](size_t i) HWY_ATTR {
      return narrow<T>(Floats(), Sums::accumulate(totals + i, Sums::leaf(src, i)));
    });
  }
}

void scan_any(const MatrixFold& fold) { return fold.type == isa::Type::f16 ? scan<F16>(fold) : scan<float>(fold); }

int64_t sum_of_xors(const Byte* a, const Byte* b, size_t count) {
  const hn::ScalableTag<int32_t> d;
  constexpr size_t kExactTerms = 1 << 16;
  int64_t total = 0;
  for (size_t start = 0; start < count; start += kExactTerms) {
    auto sums = hn::Zero(d);
    for (size_t i = start; i < HWY_MIN(count, start + kExactTerms); i += kLanes) {
      const auto terms = hn::Xor(load_as<int16_t>(d, a, i), load_as<int16_t>(d, b, i));
      sums = hn::Add(sums, hn::IfThenElseZero(hn::FirstN(d, count - i), terms));
    }
    total += hn::ReduceSum(d, sums);
  }
  return total;
}

template <typename T>
void progression(Byte* dst, uint64_t first, uint64_t step, size_t count) {
  using D = std::conditional_t<is_real<T>, Floats, hn::ScalableTag<Stored<T>>>;
  const D d;
  store_vectors(hn::Rebind<Stored<T>, D>(), dst, count, [&](size_t i) HWY_ATTR {
    const auto numbers = hn::Add(hn::Set(d, static_cast<hn::TFromD<D>>(i)), hn::Iota(d, 0));
    return narrow<T>(d, hn::Add(scalar_as<T>(d, first), hn::Mul(numbers, scalar_as<T>(d, step))));
  });
}

void any_progression(isa::Type type, Byte* dst, uint64_t first, uint64_t step, size_t count) {
  const bool is_short = isa::bits_of(type) == 16;
  const bool is_integer = type == isa::Type::i16 || type == isa::Type::i32;
  const auto body = is_integer ? (is_short ? progression<uint16_t> : progression<uint32_t>)
                               : (is_short ? progression<F16> : progression<float>);
  body(dst, first, step, count);
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(fold_any);
HWY_EXPORT(scan_any);
HWY_EXPORT(sum_of_xors);
HWY_EXPORT(any_progression);
void fold_matrix(const MatrixFold& fold, isa::Summary summary) { HWY_DYNAMIC_DISPATCH(fold_any)(fold, summary); }
void running_sum(const MatrixFold& fold) { HWY_DYNAMIC_DISPATCH(scan_any)(fold); }
int64_t xor_sum(const Byte* a, const Byte* b, size_t count) { return HWY_DYNAMIC_DISPATCH(sum_of_xors)(a, b, count); }
void write_progression(isa::Type type, Byte* dst, uint64_t first, uint64_t step, size_t count) {
  HWY_DYNAMIC_DISPATCH(any_progression)(type, dst, first, step, count);
}
}  // namespace uncanny::simd
#endif
