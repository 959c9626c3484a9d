// Stable sorting and merging of records, in descending order of score.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/sort.cpp"
#include <hwy/foreach_target.h>

#include "ascendc/isa/proposal.h"
#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

constexpr size_t kScores = isa::Sort::kScores;

template <typename Bits>
HWY_INLINE int32_t key_of(const Byte* score) {
  Bits bits = 0;
  std::memcpy(&bits, score, sizeof bits);
  return sort_key(bits);
}

// A record's place is the number of records that precede it, which needs no shuffles.
template <size_t count>
HWY_INLINE void find_places(const int32_t (&keys)[count], int32_t (&places)[count]) {
  const hn::ScalableTag<int32_t> d;
  for (size_t i = 0; i < count; i += hn::MaxLanes(d)) {
    const auto mine = hn::LoadU(d, keys + i);
    const auto position = hn::Iota(d, static_cast<int32_t>(i));
    auto place = hn::Zero(d);
    for (size_t other = 0; other < count; ++other) {
      // An earlier record wins a tie, so it need only beat one less.
      const auto earlier = hn::VecFromMask(d, hn::Gt(position, hn::Set(d, static_cast<int32_t>(other))));
      place = hn::Sub(place, hn::VecFromMask(d, hn::Gt(hn::Set(d, keys[other]), hn::Add(mine, earlier))));
    }
    hn::StoreU(place, d, places + i);
  }
}

template <typename Bits>
void sort32(Byte* dst, const Byte* scores, const Byte* indices, size_t repeats) {
  for (size_t repeat = 0; repeat < repeats; ++repeat) {
    HWY_ALIGN int32_t keys[kScores];
    HWY_ALIGN int32_t places[kScores];
    uint64_t records[kScores];
    for (size_t i = 0; i < kScores; ++i) {
      const size_t element = repeat * kScores + i;
      keys[i] = key_of<Bits>(scores + element * sizeof(Bits));
      records[i] = reinterpret_cast<const Bits*>(scores)[element] |
                   uint64_t{reinterpret_cast<const uint32_t*>(indices)[element]} << 32;
    }
    find_places(keys, places);
    for (size_t i = 0; i < kScores; ++i) {
      std::memcpy(dst + (repeat * kScores + places[i]) * isa::kSortRecordBytes, &records[i], sizeof records[i]);
    }
  }
}

template <typename Bits>
void sort_proposals(Byte* dst, const Byte* src, size_t repeats) {
  constexpr size_t count = isa::kRepeatProposals;
  Byte proposals[count][isa::kProposalElements * sizeof(Bits)];
  for (size_t repeat = 0; repeat < repeats; ++repeat, dst += sizeof proposals, src += sizeof proposals) {
    HWY_ALIGN int32_t keys[count];
    HWY_ALIGN int32_t places[count];
    std::memcpy(proposals, src, sizeof proposals);
    for (size_t i = 0; i < count; ++i) keys[i] = key_of<Bits>(proposals[i] + isa::kProposalScore * sizeof(Bits));
    find_places(keys, places);
    for (size_t i = 0; i < count; ++i)
      std::memcpy(dst + places[i] * sizeof proposals[i], proposals[i], sizeof proposals[i]);
  }
}

// Each step depends on the last, so this is scalar, with no branch on the data. A head is the key above the list's
// number, inverted so that the first list wins a tie.
template <typename Bits, bool of_proposals>
void merge(Byte* dst, const Byte* const* lists, uint32_t* lengths, bool stops_when_exhausted) {
  constexpr size_t record_bytes = of_proposals ? isa::kProposalElements * sizeof(Bits) : isa::kSortRecordBytes;
  constexpr size_t score_offset = of_proposals ? isa::kProposalScore * sizeof(Bits) : 0;
  constexpr int64_t exhausted = std::numeric_limits<int64_t>::min();
  uint32_t taken[4] = {};
  const auto head_of = [&](size_t list) {
    const int64_t key = key_of<Bits>(lists[list] + taken[list] * record_bytes + score_offset);
    return taken[list] < lengths[list] ? key * 4 + static_cast<int64_t>(3 - list) : exhausted;
  };
  int64_t heads[4] = {head_of(0), head_of(1), head_of(2), head_of(3)};
  for (size_t left = size_t{lengths[0]} + lengths[1] + lengths[2] + lengths[3]; left > 0; --left) {
    const int64_t best = HWY_MAX(HWY_MAX(heads[0], heads[1]), HWY_MAX(heads[2], heads[3]));
    const auto list = static_cast<size_t>(3 - (best & 3));
    std::memmove(dst, lists[list] + taken[list]++ * record_bytes, record_bytes);
    dst += record_bytes;
    heads[list] = head_of(list);
    if (stops_when_exhausted && heads[list] == exhausted) break;
  }
  std::memcpy(lengths, taken, sizeof taken);
}

void install(Kernels& table) {
  table.sort32[0] = sort32<uint16_t>;
  table.sort32[1] = sort32<uint32_t>;
  table.sort_proposals[0] = sort_proposals<uint16_t>;
  table.sort_proposals[1] = sort_proposals<uint32_t>;
  table.merge[0][0] = merge<uint16_t, false>;
  table.merge[0][1] = merge<uint32_t, false>;
  table.merge[1][0] = merge<uint16_t, true>;
  table.merge[1][1] = merge<uint32_t, true>;
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(install);
void install_sorts(Kernels& table) { HWY_DYNAMIC_DISPATCH(install)(table); }
}  // namespace uncanny::simd
#endif
