#pragma once

#include "ascendc/basic/map.h"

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
  UNCANNY_TAKES(MrgSort, T, half, float);
  if (info.validBit != 0b11 && info.validBit != 0b111 && info.validBit != 0b1111) {
    uncanny_core_fault(uncanny::isa::Fault::exception, "MrgSort's validBit is {}; it must be 3, 7 or 15",
                       info.validBit);
  }
  const uint16_t* lengths = info.elementLengths;
  const uncanny::isa::Merge instruction{
      uncanny::isa::type_of<T>,
      info.ifExhaustedSuspension,
      static_cast<uint32_t>(__builtin_popcount(info.validBit)),
      dst.operand(),
      {src.src1.operand(), src.src2.operand(), src.src3.operand(), src.src4.operand()},
      {lengths[0], lengths[1], lengths[2], lengths[3]},
      info.repeatTimes};
  uncanny_aiv_merge(&instruction);
}

UNCANNY_INLINE void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
  const uint64_t counts = uncanny_core_result(uncanny::isa::Result::merged_counts);
  first = static_cast<uint16_t>(counts);
  second = static_cast<uint16_t>(counts >> 16);
  third = static_cast<uint16_t>(counts >> 32);
  fourth = static_cast<uint16_t>(counts >> 48);
}

}  // namespace AscendC
