// Calls for images whose pixels are blocks.
#pragma once

#include "ascendc/basic/map.h"

namespace uncanny::basic {

template <typename T>
UNCANNY_INLINE void pad_blocks(isa::Strided dst, isa::Strided src, uint8_t mode, bool to_the_right, isa::Lanes lanes) {
  UNCANNY_TAKES(VectorPadding, T, half, float, int16_t, uint16_t, int32_t, uint32_t);
  const isa::PadBlocks instruction{sizeof(T), static_cast<isa::PadBlocks::Mode>(mode), to_the_right, dst, src, lanes};
  uncanny_aiv_pad_blocks(&instruction);
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T>
UNCANNY_INLINE void BilinearInterpolation(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                                          const LocalTensor<uint32_t>& offsets, const LocalTensor<T>& weights,
                                          uncanny::basic::Mask mask, uint8_t terms, bool weight_per_block,
                                          uint16_t dst_block_stride, uint16_t dst_repeat_elements, uint8_t repeats,
                                          const LocalTensor<uint8_t>& /*scratch*/) {
  UNCANNY_TAKES(BilinearInterpolation, T, half);
  const uncanny::isa::Interpolate instruction{dst.operand(),
                                              src0.operand(),
                                              offsets.operand(),
                                              weights.operand(),
                                              dst_block_stride,
                                              dst_repeat_elements,
                                              terms,
                                              weight_per_block,
                                              uncanny::basic::masked_lanes<true, T>(mask, repeats)};
  uncanny_aiv_interpolate(&instruction);
}

template <typename T>
UNCANNY_INLINE UNCANNY_ONLY_ON_310P void VectorPadding(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                       uint8_t mode, bool to_the_right, uint32_t count) {
  using uncanny::basic::dense;
  uncanny::basic::pad_blocks<T>(dense(dst), dense(src), mode, to_the_right, uncanny::basic::counted_lanes(count));
}

template <typename T, bool isSetMask = true>
UNCANNY_INLINE UNCANNY_ONLY_ON_310P void VectorPadding(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                       uint8_t mode, bool to_the_right, uncanny::basic::Mask mask,
                                                       uint8_t repeats, const UnaryRepeatParams& strides) {
  using uncanny::basic::strided;
  uncanny::basic::pad_blocks<T>(strided(dst, strides.dstBlkStride, strides.dstRepStride),
                                strided(src, strides.srcBlkStride, strides.srcRepStride), mode, to_the_right,
                                uncanny::basic::masked_lanes<isSetMask, T>(mask, repeats));
}

}  // namespace AscendC
