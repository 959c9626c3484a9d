// Stable ranking of scores, by sorting keys that have the score's order above the position.
#define VQSORT_ONLY_STATIC 1  // so that it needs no library
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/rank.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each target.
#include <hwy/contrib/sort/vqsort-inl.h>

#include "simd/lanes-inl.h"
#include "simd/matrices.h"
#include "simd/rank.h"
#include "simd/workspace.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using Words = hn::ScalableTag<uint32_t>;
constexpr size_t kLanes = hn::MaxLanes(Words());

// The order is Sort32's: the two zeros tie, and NaN goes by its bits, beyond the infinities.
template <typename Bits>
void write_keys(uint64_t* keys, const Byte* scores, size_t step, size_t count, bool largest) {
  const Words d;
  const hn::RebindToSigned<Words> di;
  if (step != 1) {
    auto* packed = workspace<Bits>(count);
    for (size_t i = 0; i < count; ++i) packed[i] = reinterpret_cast<const Bits*>(scores)[i * step];
    scores = reinterpret_cast<const Byte*>(packed);
  }
  const auto sign = hn::Set(d, 0x80000000);
  const auto flip = largest ? sign : hn::Zero(d);
  for (size_t i = 0; i < count; i += kLanes) {
    const auto bits = hn::Xor(flip, hn::ShiftLeft<32 - 8 * sizeof(Bits)>(load_as<Bits>(d, scores, i)));
    const auto order =
        hn::IfNegativeThenNegOrUndefIfZero(hn::BitCast(di, bits), hn::BitCast(di, hn::AndNot(sign, bits)));
    hn::StoreInterleaved2(hn::Iota(d, static_cast<uint32_t>(i)), hn::Xor(sign, hn::BitCast(d, order)), d,
                          reinterpret_cast<uint32_t*>(keys + i));
  }
}

HWY_NOINLINE void place_one_key(uint64_t* keys, size_t count, size_t rank) {
  hn::VQSelectStatic(keys, count, rank, hwy::SortAscending());
}

void sort_least_keys(uint64_t* keys, size_t count, size_t k) {
  if (k < count) place_one_key(keys, count, k);
  hn::VQSortStatic(keys, k, hwy::SortAscending());
}

const uint32_t* rank_scores(isa::Type type, const Byte* scores, size_t step, size_t count, size_t k, bool largest) {
  const Words d;
  auto* keys = workspace<uint64_t>(count);
  (type == isa::Type::f16 ? write_keys<uint16_t> : write_keys<uint32_t>)(keys, scores, step, count, largest);
  sort_least_keys(keys, count, k);
  auto* positions = workspace<uint32_t>(k);
  const auto* words = reinterpret_cast<const Byte*>(keys);
  for (size_t i = 0; i < k; i += kLanes) {
    hn::StoreU(hn::ConcatEven(d, load(d, words, 2 * i + kLanes), load(d, words, 2 * i)), d, positions + i);
  }
  return positions;
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(sort_least_keys);
HWY_EXPORT(place_one_key);
HWY_EXPORT(rank_scores);
void place_one(uint64_t* keys, size_t count, size_t rank) { HWY_DYNAMIC_DISPATCH(place_one_key)(keys, count, rank); }
void sort_least(uint64_t* keys, size_t count, size_t k) { HWY_DYNAMIC_DISPATCH(sort_least_keys)(keys, count, k); }
const uint32_t* rank(isa::Type type, const Byte* scores, size_t step, size_t count, size_t k, bool largest) {
  return HWY_DYNAMIC_DISPATCH(rank_scores)(type, scores, step, count, k, largest);
}
}  // namespace uncanny::simd
#endif
