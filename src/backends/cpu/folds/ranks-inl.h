// Ranks a row by keys that hold an element's order above its position, which makes the sort stable.
#if defined(UNCANNY_CPU_FOLDS_RANKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_FOLDS_RANKS_INL_H
#undef UNCANNY_CPU_FOLDS_RANKS_INL_H
#else
#define UNCANNY_CPU_FOLDS_RANKS_INL_H
#endif

#include "backends/cpu/folds/lines-inl.h"
#include "primitives/sort.h"
#include "simd/rank.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {

using Words = hn::ScalableTag<uint32_t>;

inline constexpr uint64_t kPosition = UINT32_MAX;

// Unsigned numbers in the order in which the elements are to come out.
template <class V>
HWY_INLINE auto order_of(V x, bool descending) {
  constexpr hn::RebindToSigned<hn::DFromV<V>> di;
  auto order = hn::BitCast(di, x);
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    const auto magnitude = hn::BitCast(di, hn::Abs(x));
    auto is_last = hn::RebindMask(di, hn::IsNaN(x));
    if constexpr (sizeof(hn::TFromV<V>) == 4) {
      constexpr int32_t kSignAndLow = INT32_MIN | int32_t{prim::Sort::kIntegerBits};
      const auto marks = hn::Sub(hn::And(order, hn::Set(di, kSignAndLow)), hn::Set(di, 1));
      is_last = hn::And(is_last, hn::Gt(marks, hn::Set(di, -2)));  // a sign alone has wrapped round
    }
    order = hn::IfNegativeThenElse(order, hn::Neg(magnitude), magnitude);
    order = hn::IfThenElse(is_last, hn::Not(hn::SignBit(di)), order);
  }
  const auto flipped = descending ? hn::Not(hn::SignBit(di)) : hn::SignBit(di);
  return hn::BitCast(hn::RebindToUnsigned<decltype(di)>(), hn::Xor(order, flipped));
}

// How many keys to gather before dropping all but the best k.
inline size_t room_for(size_t length, size_t k) {
  return std::min(length, hwy::RoundUpTo(std::max<size_t>(4 * k, 64), 64));
}

template <typename T>
using NarrowRow = Row<T, false, std::conditional_t<lanes::is_real<T>, Floats, hn::ScalableTag<int32_t>>>;

// The keys have room for whole vectors.
template <typename T>
HWY_INLINE void write_keys(const NarrowRow<T>& x, size_t count, bool descending, uint64_t* keys) {
  for_each_vector<Words>(count, [&](auto at) UNCANNY_IN_LOOP {
    hn::StoreInterleaved2(hn::Iota(Words(), at.index), order_of(x.get(at), descending), Words(),
                          reinterpret_cast<uint32_t*>(keys + at.index));
  });
}

// Once the room has been filled, only an element that beats the k-th best so far needs a key.
template <typename T>
void rank_narrow(Byte* first, size_t length, size_t k, bool descending, uint64_t* keys) {
  constexpr Words d;
  const NarrowRow<T> x(first);
  const size_t room = room_for(length, k);
  write_keys<T>(x, room, descending, keys);
  simd::sort_least(keys, room, k);
  for (size_t i = room; i < length;) {
    const auto bar = hn::Set(d, keys[k - 1] >> 32);
    size_t count = k;
    const auto gather = [&](auto order, auto is_better) UNCANNY_IN_LOOP {
      if (hn::AllFalse(d, is_better)) return;
      hn::StoreInterleaved2(hn::Compress(hn::Iota(d, i), is_better), hn::Compress(order, is_better), d,
                            reinterpret_cast<uint32_t*>(keys + count));
      count += hn::CountTrue(d, is_better);
    };
    for (; i + kLanes <= length && count + kLanes <= room; i += kLanes) {
      const auto order = order_of(x.get(Whole{i}), descending);
      gather(order, hn::Lt(order, bar));
    }
    if (i < length && i + kLanes > length) {
      const auto order = order_of(x.get(Part{i, length - i}), descending);
      gather(order, hn::And(hn::FirstN(d, length - i), hn::Lt(order, bar)));
      i = length;
    }
    if (count > k) simd::sort_least(keys, count, k);
  }
}

}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#endif
