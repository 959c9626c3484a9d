// Calls that fill a tensor: with one value, with a sequence, or with copies of another's elements.
#pragma once

#include "ascendc/basic/map.h"

#define UNCANNY_TAKES_WORDS(name, T) \
  UNCANNY_TAKES(name, T, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t)

namespace uncanny::basic {

template <bool sets_mask, typename T>
UNCANNY_INLINE void fill_masked(isa::Op op, const AscendC::LocalTensor<T>& dst, T value, Mask mask, uint8_t repeats,
                                uint16_t block_stride, uint8_t repeat_stride) {
  map_masked<sets_mask>(op, dst, dst, isa::scalar_bits(value), mask, repeats,
                        {block_stride, block_stride, repeat_stride, repeat_stride});
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T>
UNCANNY_INLINE void Duplicate(const LocalTensor<T>& dst, const T& value, int32_t count) {
  UNCANNY_TAKES_WORDS(Duplicate, T);
  uncanny::basic::map_count(uncanny::isa::Op::fill, dst, dst, dst, uncanny::isa::scalar_bits(value), count);
}

template <typename T, bool isSetMask = true>
UNCANNY_INLINE void Duplicate(const LocalTensor<T>& dst, const T& value, uncanny::basic::Mask mask, uint8_t repeats,
                              uint16_t block_stride, uint8_t repeat_stride) {
  UNCANNY_TAKES_WORDS(Duplicate, T);
  uncanny::basic::fill_masked<isSetMask>(uncanny::isa::Op::fill, dst, value, mask, repeats, block_stride,
                                         repeat_stride);
}

template <typename T>
UNCANNY_INLINE void CreateVecIndex(const LocalTensor<T>& dst, const T& first, uint32_t count) {
  UNCANNY_TAKES(CreateVecIndex, T, half, float, int16_t, int32_t);
  uncanny::basic::map_count(uncanny::isa::Op::iota, dst, dst, dst, uncanny::isa::scalar_bits(first), count);
}

template <typename T>
UNCANNY_INLINE void CreateVecIndex(const LocalTensor<T>& dst, const T& first, uncanny::basic::Mask mask,
                                   uint8_t repeats, uint16_t block_stride, uint8_t repeat_stride) {
  UNCANNY_TAKES(CreateVecIndex, T, half, float, int16_t, int32_t);
  uncanny::basic::fill_masked<true>(uncanny::isa::Op::iota, dst, first, mask, repeats, block_stride, repeat_stride);
}

struct CopyRepeatParams {
  constexpr CopyRepeatParams() = default;
  constexpr CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat)
      : dstStride(dst_block), srcStride(src_block), dstRepeatSize(dst_repeat), srcRepeatSize(src_repeat) {}

  uint16_t dstStride = 1;
  uint16_t srcStride = 1;
  uint16_t dstRepeatSize = DEFAULT_REPEAT_STRIDE;
  uint16_t srcRepeatSize = DEFAULT_REPEAT_STRIDE;
};

template <typename T, bool isSetMask = true>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                             uncanny::basic::Mask mask, uint8_t repeats,
                                             const CopyRepeatParams& strides) {
  UNCANNY_TAKES_WORDS(Copy, T);
  namespace isa = uncanny::isa;
  const isa::Map map{isa::Opcode::of(isa::Op::copy, isa::type_of<T>, isa::type_of<T>),
                     uncanny::basic::strided(dst, strides.dstStride, strides.dstRepeatSize),
                     uncanny::basic::strided(src, strides.srcStride, strides.srcRepeatSize),
                     {},
                     0,
                     uncanny::basic::masked_lanes<isSetMask, T>(mask, repeats)};
  uncanny_aiv_map(&map);
}

struct BrcbRepeatParams {
  constexpr BrcbRepeatParams() = default;
  constexpr BrcbRepeatParams(uint16_t dst_block, uint16_t dst_repeat)
      : dstBlkStride(dst_block), dstRepStride(dst_repeat) {}

  uint16_t dstBlkStride = 1;
  uint16_t dstRepStride = DEFAULT_REPEAT_STRIDE;
};

template <typename T>
UNCANNY_INLINE void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats,
                         const BrcbRepeatParams& strides) {
  UNCANNY_TAKES_WORDS(Brcb, T);
  const uint32_t block_stride = strides.dstBlkStride == 0 ? 1 : strides.dstBlkStride;  // the instruction's own rule
  const uncanny::isa::Spread spread{sizeof(T), uncanny::basic::strided(dst, block_stride, strides.dstRepStride),
                                    src.operand(), repeats};
  uncanny_aiv_spread(&spread);
}

}  // namespace AscendC
