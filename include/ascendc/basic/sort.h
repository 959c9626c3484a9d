#pragma once

#include "ascendc/basic/map.h"
#include "ascendc/isa/proposal.h"

namespace AscendC {

template <typename T>
struct MrgSortSrcList {
  MrgSortSrcList() = default;
  UNCANNY_INLINE MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                                const LocalTensor<T>& fourth)
      : src1(first), src2(second), src3(third), src4(fourth) {}

  LocalTensor<T> src1, src2, src3, src4;
};

struct MrgSort4Info {
  MrgSort4Info() = default;
  UNCANNY_INLINE MrgSort4Info(const uint16_t lengths[MRG_SORT_ELEMENT_LEN], bool stops_when_exhausted,
                              uint16_t valid_lists, uint16_t repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(stops_when_exhausted),
        validBit(valid_lists),
        repeatTimes(static_cast<uint8_t>(repeats)) {}

  uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
  bool ifExhaustedSuspension = false;
  uint16_t validBit = 0;
  uint8_t repeatTimes = 1;
};

}  // namespace AscendC

namespace uncanny::basic {

template <typename T>
UNCANNY_INLINE void merge(const AscendC::LocalTensor<T>& dst, const AscendC::MrgSortSrcList<T>& src,
                          const AscendC::MrgSort4Info& info, bool of_proposals) {
  UNCANNY_TAKES(MrgSort, T, half, float);
  if (info.validBit != 0b11 && info.validBit != 0b111 && info.validBit != 0b1111) {
    uncanny_core_fault(isa::Fault::exception, "MrgSort's validBit is {}; it must be 3, 7 or 15", info.validBit);
  }
  const uint16_t* lengths = info.elementLengths;
  const isa::Merge instruction{isa::type_of<T>,
                               info.ifExhaustedSuspension,
                               static_cast<uint32_t>(__builtin_popcount(info.validBit)),
                               dst.operand(),
                               {src.src1.operand(), src.src2.operand(), src.src3.operand(), src.src4.operand()},
                               {lengths[0], lengths[1], lengths[2], lengths[3]},
                               info.repeatTimes,
                               of_proposals};
  uncanny_aiv_merge(&instruction);
}

template <typename T>
UNCANNY_INLINE void move_field(const AscendC::LocalTensor<T>& proposals, const AscendC::LocalTensor<T>& elements,
                               uint32_t repeats, uint32_t field, bool inserts) {
  UNCANNY_TAKES(a proposal, T, half, float);
  const isa::MoveField instruction{sizeof(T), field, inserts, proposals.operand(), elements.operand(), repeats};
  uncanny_aiv_move_field(&instruction);
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
                                               const LocalTensor<uint32_t>& indices, int32_t repeats) {
  UNCANNY_TAKES(Sort32, T, half, float);
  const uncanny::isa::Sort instruction{uncanny::isa::type_of<T>, dst.operand(), scores.operand(), indices.operand(),
                                       static_cast<uint32_t>(repeats)};
  uncanny_aiv_sort(&instruction);
}

template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src,
                                                const MrgSort4Info& info) {
  uncanny::basic::merge(dst, src, info, false);
}

// The 310P sorts region proposals instead.
template <typename T>
UNCANNY_INLINE UNCANNY_ONLY_ON_310P void ProposalConcat(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                        int32_t repeats, int32_t field) {
  uncanny::basic::move_field(dst, src, repeats, field, true);
}

template <typename T>
UNCANNY_INLINE UNCANNY_ONLY_ON_310P void ProposalExtract(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                         int32_t repeats, int32_t field) {
  uncanny::basic::move_field(src, dst, repeats, field, false);
}

template <typename T>
UNCANNY_INLINE UNCANNY_ONLY_ON_310P void RpSort16(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                  int32_t repeats) {
  UNCANNY_TAKES(RpSort16, T, half, float);
  const uncanny::isa::SortProposals instruction{uncanny::isa::type_of<T>, dst.operand(), src.operand(),
                                                static_cast<uint32_t>(repeats)};
  uncanny_aiv_sort_proposals(&instruction);
}

template <typename T>
UNCANNY_INLINE UNCANNY_ONLY_ON_310P void MrgSort4(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src,
                                                  const MrgSort4Info& info) {
  uncanny::basic::merge(dst, src, info, true);
}

UNCANNY_INLINE void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
  const uint64_t counts = uncanny_core_result(uncanny::isa::Result::merged_counts);
  first = static_cast<uint16_t>(counts);
  second = static_cast<uint16_t>(counts >> 16);
  third = static_cast<uint16_t>(counts >> 32);
  fourth = static_cast<uint16_t>(counts >> 48);
}

}  // namespace AscendC
