// Masks and strides: how a vector call says which elements it means.
#pragma once

#include "ascendc/basic/constants.h"
#include "ascendc/frame/local_tensor.h"
#include "ascendc/isa/vector.h"

namespace uncanny::basic {

template <typename T, typename... Choices>
inline constexpr bool is_one_of = ((isa::type_of<T> == isa::type_of<Choices>) || ...);

// A mask argument in either of its forms: a number of leading lanes, or an array of bits.
class Mask {
 public:
  UNCANNY_INLINE Mask(uint64_t count) : count_(count) {}  // NOLINT(google-explicit-constructor)
  template <typename Word>
  UNCANNY_INLINE Mask(const Word* bits) : bits_(bits) {}  // NOLINT(google-explicit-constructor)

  // An array for lanes of 32 bits or more need have only one word.
  UNCANNY_INLINE void write(isa::MaskRegister& mask, uint32_t lane_bytes) const {
    mask.custom = true;
    if (bits_ != nullptr) {
      mask.bits[0] = bits_[0];
      mask.bits[1] = lane_bytes <= 2 ? bits_[1] : 0;
    } else if (mask.counted) {
      mask.bits[0] = count_;
      mask.bits[1] = 0;
    } else {
      mask.bits[0] = leading(count_);
      mask.bits[1] = count_ > 64 ? leading(count_ - 64) : 0;
    }
  }

 private:
  static constexpr uint64_t leading(uint64_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

  uint64_t count_ = 0;
  const uint64_t* bits_ = nullptr;
};

UNCANNY_INLINE isa::Lanes current_lanes(uint32_t repeats) {
  const isa::MaskRegister& mask = isa::registers().mask;
  if (!mask.custom) return {{~uint64_t{0}, ~uint64_t{0}}, repeats, mask.counted};
  return {{mask.bits[0], mask.bits[1]}, repeats, mask.counted};
}

// The lanes of a call with a mask, whose widest element is one of the types given.
template <bool sets_mask, typename T, typename U = T>
UNCANNY_INLINE isa::Lanes masked_lanes(Mask mask, int32_t repeats) {
  if constexpr (sets_mask) mask.write(isa::registers().mask, sizeof(T) > sizeof(U) ? sizeof(T) : sizeof(U));
  return current_lanes(static_cast<uint32_t>(repeats));
}

// The lanes of a call with a count. The device sets the counter for it, and resets the mask afterwards.
template <bool sets_mask = true>
UNCANNY_INLINE isa::Lanes counted_lanes(uint32_t count) {
  if constexpr (!sets_mask) return current_lanes(1);
  isa::MaskRegister& mask = isa::registers().mask;
  mask.custom = false;
  mask.counted = false;
  return isa::Lanes::first(count);
}

template <typename T>
UNCANNY_INLINE isa::Strided strided(const AscendC::LocalTensor<T>& tensor, uint32_t block_stride,
                                    uint32_t repeat_stride) {
  return {tensor.operand(), block_stride, repeat_stride};
}

// Consecutive elements, in an instruction that also has elements of type U.
template <typename T, typename U = T>
UNCANNY_INLINE isa::Strided dense(const AscendC::LocalTensor<T>& tensor) {
  constexpr uint32_t widest = isa::element_bits<T> > isa::element_bits<U> ? isa::element_bits<T> : isa::element_bits<U>;
  return {tensor.operand(), 1, isa::kRepeatBlocks * isa::element_bits<T> / widest};
}

}  // namespace uncanny::basic

namespace AscendC {

struct UnaryRepeatParams {
  constexpr UnaryRepeatParams() = default;
  constexpr UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat, uint8_t src_repeat,
                              bool half_block = false)
      : dstBlkStride(dst_block),
        srcBlkStride(src_block),
        dstRepStride(dst_repeat),
        srcRepStride(src_repeat),
        halfBlock(half_block) {}

  uint32_t blockNumber = DEFAULT_BLK_NUM;
  uint16_t dstBlkStride = 1;
  uint16_t srcBlkStride = 1;
  uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE;
  uint8_t srcRepStride = DEFAULT_REPEAT_STRIDE;
  bool repeatStrideMode = false;
  bool strideSizeMode = false;
  bool halfBlock = false;
};

struct BinaryRepeatParams {
  constexpr BinaryRepeatParams() = default;
  constexpr BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat,
                               uint8_t src0_repeat, uint8_t src1_repeat)
      : dstBlkStride(dst_block),
        src0BlkStride(src0_block),
        src1BlkStride(src1_block),
        dstRepStride(dst_repeat),
        src0RepStride(src0_repeat),
        src1RepStride(src1_repeat) {}

  uint32_t blockNumber = DEFAULT_BLK_NUM;
  uint8_t dstBlkStride = 1;
  uint8_t src0BlkStride = 1;
  uint8_t src1BlkStride = 1;
  uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE;
  uint8_t src0RepStride = DEFAULT_REPEAT_STRIDE;
  uint8_t src1RepStride = DEFAULT_REPEAT_STRIDE;
  bool repeatStrideMode = false;
  bool strideSizeMode = false;
};

enum class MaskMode : uint8_t { NORMAL, COUNTER };

UNCANNY_INLINE void SetMaskCount() { uncanny::isa::registers().mask.counted = true; }
UNCANNY_INLINE void SetMaskNorm() { uncanny::isa::registers().mask.counted = false; }
UNCANNY_INLINE void ResetMask() { uncanny::isa::registers().mask.custom = false; }

template <typename T, MaskMode mode = MaskMode::NORMAL>
UNCANNY_INLINE void SetVectorMask(uint64_t high, uint64_t low) {
  uncanny::isa::MaskRegister& mask = uncanny::isa::registers().mask;
  mask = {true, mask.counted, {low, high}};
}

// The mode says how `length` is written to the register; SetMaskCount and SetMaskNorm say how it is read.
template <typename T, MaskMode mode = MaskMode::NORMAL>
UNCANNY_INLINE void SetVectorMask(int32_t length) {
  uncanny::isa::MaskRegister written{true, mode == MaskMode::COUNTER, {}};
  uncanny::basic::Mask(static_cast<uint32_t>(length)).write(written, sizeof(T));
  SetVectorMask<T>(written.bits[1], written.bits[0]);
}

}  // namespace AscendC
