// Sorting. Sorted data is 8-byte records on the 910B, and region proposals on the 310P.
#pragma once

#include "ascendc/adv/data/arguments.h"
#include "ascendc/basic/gather.h"
#include "ascendc/basic/sort.h"

namespace uncanny::adv {

// The elements in one repeat of Sort or Extract.
inline constexpr uint32_t kSortRepeat = isa::kIs310P ? isa::kRepeatProposals : isa::Sort::kScores;

UNCANNY_INLINE void require_sort_repeats(int32_t repeats) {
  require_argument(repeats >= 0 && repeats <= AscendC::MAX_REPEAT_TIMES,
                   "the number of repeats is {}; it must be 0 to 255", repeats);
}

}  // namespace uncanny::adv

namespace AscendC {

// In elements of T, as kernels index tensors with it.
template <typename T>
UNCANNY_INLINE constexpr uint32_t GetSortLen(uint32_t count) {
  UNCANNY_TAKES(GetSortLen, T, half, float);
  using namespace uncanny::isa;
  return count * (kIs310P ? kProposalElements : kSortRecordBytes / uint32_t{sizeof(T)});
}

template <typename T>
UNCANNY_INLINE constexpr uint32_t GetSortOffset(uint32_t position) {
  return GetSortLen<T>(position);
}

// Makes `concat` refer to what Sort takes: src itself, or on the 310P proposals, which are built in the scratch.
template <typename T>
UNCANNY_INLINE void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& scratch,
                           int32_t repeats) {
  UNCANNY_TAKES(Concat, T, half, float);
  if constexpr (uncanny::isa::kIs310P) ProposalConcat(scratch, src, repeats, uncanny::isa::kProposalScore);
  concat = uncanny::isa::kIs310P ? scratch : src;
}

template <typename T, bool isFullSort>
UNCANNY_INLINE void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat, const LocalTensor<uint32_t>& indices,
                         const LocalTensor<T>& scratch, int32_t repeats) {
  UNCANNY_TAKES(Sort, T, half, float);
  using namespace uncanny;
  adv::require_sort_repeats(repeats);
  if constexpr (!isFullSort && !isa::kIs310P) {
    adv::reset_mask();
    Sort32(dst, concat, indices, repeats);
  } else {
    const auto groups = static_cast<uint32_t>(repeats);
    const isa::SortLists sort{{"Sort", scratch.operand()},
                              isa::type_of<T>,
                              isa::kIs310P,
                              dst.operand(),
                              concat.operand(),
                              indices.operand(),
                              isFullSort ? 1 : groups,
                              adv::kSortRepeat * (isFullSort ? groups : 1)};
    uncanny_aiv_sort_lists(&sort);
  }
}

inline constexpr SortConfig DEFAULT_SORT_CONFIG{};

template <typename T, bool isReuseSource, const SortConfig& config, typename... Operands>
UNCANNY_ONLY_ON_950 void Sort(const Operands&... operands);
template <typename T, typename Index, bool isReuseSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG,
          typename... Operands>
UNCANNY_ONLY_ON_950 void Sort(const Operands&... operands);

template <typename T, bool isExhaustedSuspension = false>
UNCANNY_INLINE void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists,
                            const uint16_t lengths[MRG_SORT_ELEMENT_LEN], uint32_t taken[MRG_SORT_ELEMENT_LEN],
                            uint16_t valid_lists, int32_t repeats) {
  uncanny::adv::require_sort_repeats(repeats);
  const MrgSort4Info info(lengths, isExhaustedSuspension, valid_lists, static_cast<uint16_t>(repeats));
  uncanny::adv::reset_mask();
  uncanny::basic::merge(dst, lists, info, uncanny::isa::kIs310P);
  if constexpr (isExhaustedSuspension) {
    const uint64_t counts = uncanny_core_result(uncanny::isa::Result::merged_counts);
    for (uint32_t i = 0; i < MRG_SORT_ELEMENT_LEN; ++i) taken[i] = static_cast<uint16_t>(counts >> 16 * i);
  }
}

template <typename T>
UNCANNY_INLINE void Extract(const LocalTensor<T>& values, const LocalTensor<uint32_t>& indices,
                            const LocalTensor<T>& sorted, int32_t repeats) {
  UNCANNY_TAKES(Extract, T, half, float);
  using namespace uncanny;
  adv::require_sort_repeats(repeats);
  if constexpr (isa::kIs310P) {
    ProposalExtract(values, sorted, repeats, isa::kProposalScore);
    isa::CopyMatrix copy{{"Extract", {}},
                         sizeof(uint32_t),
                         indices.operand(),
                         {sorted.operand(), isa::kProposalElements * sizeof(T) / sizeof(uint32_t)},
                         adv::kSortRepeat * static_cast<uint32_t>(repeats),
                         1};
    copy.first_column = isa::proposal_index_word(sizeof(T));
    uncanny_aiv_copy_matrix(&copy);
  } else {
    constexpr uint8_t kFirstOfTwo = 1, kSecondOfTwo = 2, kFirstOfFour = 3;
    const GatherMaskParams whole_repeats(1, static_cast<uint16_t>(repeats), DEFAULT_REPEAT_STRIDE, 0);
    adv::reset_mask();
    basic::compress(values, sorted, sizeof(T) == 2 ? kFirstOfFour : kFirstOfTwo, {}, false, 0, whole_repeats);
    basic::compress(indices, sorted.template ReinterpretCast<uint32_t>(), kSecondOfTwo, {}, false, 0, whole_repeats);
  }
}

struct TopKInfo {
  int32_t outter = 1;
  int32_t inner = 0;
  int32_t n = 0;
};

inline constexpr TopKConfig defaultTopKConfig{};

// In normal mode the rows of results are padded to whole blocks, and all rows share one row of source indices. In
// small mode results are packed, and each row has indices of its own.
template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
          TopKMode mode = TopKMode::TOPK_NORMAL, const TopKConfig& config = defaultTopKConfig>
UNCANNY_INLINE void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices, const LocalTensor<T>& src,
                         const LocalTensor<int32_t>& src_indices, const LocalTensor<bool>& finished,
                         const LocalTensor<uint8_t>& scratch, int32_t k, const tiling::TopkTiling& /*tiling*/,
                         const TopKInfo& shape, bool largest = true) {
  using namespace uncanny;
  constexpr bool is_small = mode == TopKMode::TOPK_NSMALL;
  static_assert(config.algo == TopKAlgo::MERGE_SORT, "only the Ascend 950 has RADIX_SELECT, and it is not modelled");
  static_assert(!is_small || !isHasfinish, "TopK's small mode does not take isHasfinish");
  UNCANNY_TAKES(TopK, T, half, float);
  adv::require_argument(is_small ? shape.inner == 32 : shape.inner % 32 == 0,
                        "TopK has inner = {}; it must be a multiple of 32, and just 32 in small mode", shape.inner);
  const auto count = static_cast<uint32_t>(k);
  const auto inner = static_cast<uint32_t>(shape.inner);
  const isa::RankRows rank{{"TopK", scratch.operand()},
                           isa::type_of<T>,
                           config.order == TopKOrder::UNSET ? largest : config.order == TopKOrder::LARGEST,
                           isInitIndex,
                           isHasfinish,
                           {values.operand(), is_small ? count : adv::padded_count<T>(count)},
                           {indices.operand(), is_small ? count : adv::padded_count<int32_t>(count)},
                           {src.operand(), inner},
                           {src_indices.operand(), is_small ? inner : 0},
                           finished.operand(),
                           static_cast<uint32_t>(shape.outter),
                           static_cast<uint32_t>(shape.n),
                           count};
  uncanny_aiv_rank_rows(&rank);
}

template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
          TopKMode mode = TopKMode::TOPK_NORMAL, const TopKConfig& config = defaultTopKConfig>
UNCANNY_INLINE void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices, const LocalTensor<T>& src,
                         const LocalTensor<int32_t>& src_indices, const LocalTensor<bool>& finished, int32_t k,
                         const tiling::TopkTiling& tiling, const TopKInfo& shape, bool largest = true) {
  TopK<T, isInitIndex, isHasfinish, isReuseSrc, mode, config>(values, indices, src, src_indices, finished, {}, k,
                                                              tiling, shape, largest);
}

}  // namespace AscendC
