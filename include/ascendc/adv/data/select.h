// Selection by a mask with an element, or a bit, for each of the source's.
#pragma once

#include "ascendc/adv/data/arguments.h"

namespace AscendC {

struct SelectWithBytesMaskShapeInfo {
  uint32_t firstAxis = 0;
  uint32_t srcLastAxis = 0;
  uint32_t maskLastAxis = 0;
};

struct DropOutShapeInfo {
  uint32_t firstAxis = 0;
  uint32_t srcLastAxis = 0;
  uint32_t maskLastAxis = 0;  // in bytes
};

// The mask's rows are longer than they need be in the MISALIGN modes.
inline constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1;
inline constexpr uint32_t DROPOUT_MODE_BYTE_ALIGN = 2;
inline constexpr uint32_t DROPOUT_MODE_BIT_ALIGN = 3;
inline constexpr uint32_t DROPOUT_MODE_BIT_MISALIGN = 4;

}  // namespace AscendC

namespace uncanny::adv {

template <typename T, typename U>
UNCANNY_INLINE void select_by_elements(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, T scalar,
                                       bool src_is_first, const AscendC::LocalTensor<U>& mask, const Scratch& scratch,
                                       const AscendC::SelectWithBytesMaskShapeInfo& shape) {
  UNCANNY_TAKES(Select, T, half, float);
  UNCANNY_TAKES(the mask of Select, U, bool, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t);
  const isa::KeepByMask keep{{"Select", scratch.operand()},
                             sizeof(T),
                             8 * sizeof(U),
                             src_is_first,
                             dst.operand(),
                             src.operand(),
                             {mask.operand(), shape.maskLastAxis},
                             shape.firstAxis,
                             shape.srcLastAxis,
                             isa::scalar_bits(scalar)};
  uncanny_aiv_keep_by_mask(&keep);
}

}  // namespace uncanny::adv

namespace AscendC {

// Takes src0 where the mask is 0.
#define UNCANNY_SELECT(name)                                                                                          \
  template <typename T, typename U, bool isReuseMask = true>                                                          \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, T src1, const LocalTensor<U>& mask, \
                           const LocalTensor<uint8_t>& scratch, const SelectWithBytesMaskShapeInfo& shape) {          \
    uncanny::adv::select_by_elements(dst, src0, src1, true, mask, scratch, shape);                                    \
  }                                                                                                                   \
  template <typename T, typename U, bool isReuseMask = true>                                                          \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, T src0, const LocalTensor<T>& src1, const LocalTensor<U>& mask, \
                           const LocalTensor<uint8_t>& scratch, const SelectWithBytesMaskShapeInfo& shape) {          \
    uncanny::adv::select_by_elements(dst, src1, src0, false, mask, scratch, shape);                                   \
  }

UNCANNY_SELECT(Select)
UNCANNY_SELECT(SelectWithBytesMask)
#undef UNCANNY_SELECT

// Mode 0 judges by the shape: a mask whose rows have fewer bytes than src's have elements is made of bits.
template <typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0>
UNCANNY_INLINE void DropOut(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& mask,
                            const LocalTensor<uint8_t>& scratch, float keep_probability,
                            const DropOutShapeInfo& shape) {
  UNCANNY_TAKES(DropOut, T, half, float);
  static_assert(dropOutMode <= DROPOUT_MODE_BIT_MISALIGN, "DropOut's modes are 0 to 4");
  using namespace uncanny;
  adv::require_argument(keep_probability > 0 && keep_probability <= 1,
                        "DropOut's keepProb must be above 0 and at most 1");
  const bool of_bits =
      dropOutMode == 0 ? shape.maskLastAxis < shape.srcLastAxis : dropOutMode >= DROPOUT_MODE_BIT_ALIGN;
  const bool is_dense = dropOutMode == DROPOUT_MODE_BYTE_ALIGN || dropOutMode == DROPOUT_MODE_BIT_ALIGN;
  const uint32_t pitch = is_dense ? shape.srcLastAxis : shape.maskLastAxis * (of_bits ? 8 : 1);
  adv::require_argument(adv::padded_count<T>(shape.srcLastAxis) == shape.srcLastAxis || !of_bits,
                        "DropOut has rows of {} elements, which is not a multiple of 32 bytes", shape.srcLastAxis);
  const isa::KeepByMask keep{
      {"DropOut", scratch.operand()}, sizeof(T),       of_bits ? 1U : 8U, false, dst.operand(), src.operand(),
      {mask.operand(), pitch},        shape.firstAxis, shape.srcLastAxis, 0};
  uncanny_aiv_keep_by_mask(&keep);
  basic::map_count(isa::Op::mul_scalar, dst, dst, dst, isa::scalar_bits(static_cast<T>(1 / keep_probability)),
                   shape.firstAxis * shape.srcLastAxis);
}

template <typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0>
UNCANNY_INLINE void DropOut(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& mask,
                            float keep_probability, const DropOutShapeInfo& shape) {
  DropOut<T, isInitBitMode, dropOutMode>(dst, src, mask, {}, keep_probability, shape);
}

}  // namespace AscendC
