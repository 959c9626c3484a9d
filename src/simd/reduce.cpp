// Reductions. Sums follow the device's tree of adjacent pairs, so they are the same at every vector width.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/reduce.cpp"
#include <hwy/foreach_target.h>

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::Fold;
using V = hn::Vec<Floats>;

constexpr size_t kLanes = hn::MaxLanes(Floats());
constexpr int kLaneLevels = hwy::FloorLog2(kLanes);
constexpr float kLargestHalf = 65504;

template <typename T>
constexpr size_t kRepeatLanes = isa::kRepeatBytes / sizeof(T);

template <Fold fold>
HWY_INLINE V identity() {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  return hn::Set(Floats(), fold == Fold::sum ? -0.0F : fold == Fold::max ? -infinity : infinity);
}

// The manual has a finite sum of halves stop at the largest half.
HWY_INLINE V as_half_sum(V sum) {
  const Floats d;
  const auto limit = hn::Set(d, kLargestHalf);
  return rounded_to<F16>(d, hn::IfThenElse(hn::IsFinite(sum), hn::Clamp(sum, hn::Neg(limit), limit), sum));
}

template <typename T, Fold fold>
HWY_INLINE V combine(V a, V b) {
  // clang-format off
  if constexpr (fold == Fold::max) return maximum(a, b);
  else if constexpr (fold == Fold::min) return minimum(a, b);
  else if constexpr (std::is_same_v<T, F16>) return as_half_sum(hn::Add(a, b));
  else return hn::Add(a, b);
  // clang-format on
}

template <typename T, Fold fold>
HWY_INLINE V combine_pairs(V low, V high) {
  return combine<T, fold>(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low));
}

// Each lane of the result folds 2^levels adjacent lanes, from the vectors that `leaf` gives.
template <typename T, Fold fold, int levels, class Leaf>
HWY_INLINE V tree(const Leaf& leaf, size_t index) {
  if constexpr (levels == 0) {
    return leaf(index * kLanes);
  } else {
    return combine_pairs<T, fold>(tree<T, fold, levels - 1>(leaf, 2 * index),
                                  tree<T, fold, levels - 1>(leaf, 2 * index + 1));
  }
}

// The rest of the tree, within one vector. Every lane of a group ends up with the group's result.
template <class Combine>
HWY_INLINE V fold_lanes(V v, const Combine& combine) {
  const Floats d;
  v = combine(v, hn::Reverse2(d, v));
  v = combine(v, hn::Reverse4(d, v));
#if HWY_MAX_BYTES >= 32
  v = combine(v, hn::SwapAdjacentBlocks(v));
#endif
#if HWY_MAX_BYTES >= 64
  v = combine(v, hn::ConcatLowerUpper(d, v, v));
#endif
  return v;
}

template <typename T>
constexpr int kVectorLevels = hwy::FloorLog2(kRepeatLanes<T>) - kLaneLevels;

template <typename T, Fold fold, class Leaf>
HWY_INLINE V fold_repeat(const Leaf& leaf) {
  const auto both = [](V a, V b) HWY_ATTR { return combine<T, fold>(a, b); };
  if constexpr (fold == Fold::sum) {
    return fold_lanes(tree<T, fold, kVectorLevels<T>>(leaf, 0), both);
  } else {
    V extreme = leaf(0);
    for (size_t i = kLanes; i < kRepeatLanes<T>; i += kLanes) extreme = combine<T, fold>(extreme, leaf(i));
    return fold_lanes(extreme, both);
  }
}

// Calls `visit(leaf)` for each repeat. In a last part repeat, the leaf gives the fold's identity beyond the end.
template <typename T, Fold fold, class Visit>
HWY_INLINE void for_each_repeat(const Byte* src, size_t count, const Visit& visit) {
  const Floats d;
  constexpr size_t step = kRepeatLanes<T>;
  size_t done = 0;
  for (; done + step <= count; done += step) visit([&](size_t i) HWY_ATTR { return load_as<T>(d, src, done + i); });
  if (done == count) return;
  const size_t rest = count - done;
  const LaneMask mask =
      rest < 64 ? LaneMask{(uint64_t{1} << rest) - 1, 0} : LaneMask{~uint64_t{0}, (uint64_t{1} << (rest - 64)) - 1};
  visit([&](size_t i)
            HWY_ATTR { return hn::IfThenElse(mask_at(d, mask, i), load_as<T>(d, src, done + i), identity<fold>()); });
}

// Stores a T, and returns its bits.
template <typename T>
HWY_INLINE uint64_t store_first(V result, Byte* dst) {
  const Stored<T> first = hn::GetLane(narrow<T>(Floats(), result));
  std::memcpy(dst, &first, sizeof first);
  return isa::scalar_bits(first);
}

template <typename T>
uint64_t sum_count(Byte* dst, const Byte* src, size_t count) {
  V total = identity<Fold::sum>();
  for_each_repeat<T, Fold::sum>(
      src, count, [&](const auto& leaf) HWY_ATTR { total = hn::Add(total, fold_repeat<T, Fold::sum>(leaf)); });
  return store_first<T>(std::is_same_v<T, F16> ? as_half_sum(total) : total, dst);
}

// Looks for NaN on the side, which keeps it out of the chain that the result waits for.
template <typename T, Fold fold>
uint64_t extreme_count(Byte* dst, const Byte* src, size_t count) {
  const Floats d;
  const auto pick = [](V a, V b) HWY_ATTR { return fold == Fold::max ? larger(a, b) : smaller(a, b); };
  V best = identity<fold>();
  auto any_nan = hn::MaskFalse(d);
  for_each_repeat<T, fold>(src, count, [&](const auto& leaf) HWY_ATTR {
    for (size_t i = 0; i < kRepeatLanes<T>; i += 4 * kLanes) {
      const V x[] = {leaf(i), leaf(i + kLanes), leaf(i + 2 * kLanes), leaf(i + 3 * kLanes)};
      any_nan = hn::Or(any_nan, hn::Or(hn::IsEitherNaN(x[0], x[1]), hn::IsEitherNaN(x[2], x[3])));
      best = pick(best, pick(pick(x[0], x[1]), pick(x[2], x[3])));
    }
  });
  if (HWY_UNLIKELY(!hn::AllFalse(d, any_nan))) return store_first<T>(hn::NaN(d), dst);
  return store_first<T>(fold_lanes(best, pick), dst);
}

// Folds each 2^levels lanes of each repeat, and writes exactly the results.
template <typename T, Fold fold, int levels>
void reduce_repeats(Byte* dst, size_t dst_stride, const Byte* src, size_t src_stride, size_t repeats, LaneMask mask) {
  const Floats d;
  const hn::Rebind<Stored<T>, Floats> stored;
  constexpr size_t results = kRepeatLanes<T> >> levels;
  const auto leaf = [&](size_t i) HWY_ATTR {
    return hn::IfThenElse(mask_at(d, mask, i), load_as<T>(d, src, i), identity<fold>());
  };
  for (size_t repeat = 0; repeat < repeats; ++repeat, dst += dst_stride, src += src_stride) {
    if constexpr (results == 1) {
      store_first<T>(fold_repeat<T, fold>(leaf), dst);
    } else if constexpr (results < kLanes) {
      const V twice = tree<T, fold, levels - 1>(leaf, 0);
      store(hn::LowerHalf(narrow<T>(d, combine_pairs<T, fold>(twice, twice))), hn::Half<decltype(stored)>(), dst, 0);
    } else {
      for (size_t i = 0; i < results / kLanes; ++i) {
        store(narrow<T>(d, tree<T, fold, levels>(leaf, i)), stored, dst, i * kLanes);
      }
    }
  }
}

template <typename T>
int find(const Byte* src, LaneMask mask, float value) {
  const Floats d;
  for (size_t i = 0; i < kRepeatLanes<T>; i += kLanes) {
    const V x = load_as<T>(d, src, i);
    const auto found = hn::And(mask_at(d, mask, i), hn::Or(hn::Eq(x, hn::Set(d, value)), hn::IsNaN(x)));
    if (!hn::AllFalse(d, found)) return static_cast<int>(i + hn::FindKnownFirstTrue(d, found));
  }
  return -1;
}

template <typename T, Fold fold>
void install_fold(Kernels& table) {
  using Group = isa::Reduce::Group;
  constexpr size_t row = sizeof(T) / 4;
  constexpr int repeat_levels = hwy::FloorLog2(kRepeatLanes<T>);
  table.reduce_count[row][static_cast<size_t>(fold)] = fold == Fold::sum ? sum_count<T> : extreme_count<T, fold>;
  auto& groups = table.reduce_repeats[row][static_cast<size_t>(fold)];
  if constexpr (fold == Fold::sum) groups[static_cast<size_t>(Group::pair)] = reduce_repeats<T, fold, 1>;
  groups[static_cast<size_t>(Group::block)] = reduce_repeats<T, fold, repeat_levels - 3>;
  groups[static_cast<size_t>(Group::repeat)] = reduce_repeats<T, fold, repeat_levels>;
}

template <typename T>
void install_type(Kernels& table) {
  install_fold<T, Fold::sum>(table);
  install_fold<T, Fold::max>(table);
  install_fold<T, Fold::min>(table);
  table.find[sizeof(T) / 4] = find<T>;
}

void install(Kernels& table) {
  install_type<F16>(table);
  install_type<float>(table);
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(install);
void install_reductions(Kernels& table) { HWY_DYNAMIC_DISPATCH(install)(table); }
}  // namespace uncanny::simd
#endif
