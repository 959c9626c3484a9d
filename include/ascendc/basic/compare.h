// Comparisons, which make a bit for each element, and Select, which consumes such bits.
#pragma once

#include "ascendc/basic/map.h"

namespace AscendC {
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
}  // namespace AscendC

namespace uncanny::basic {

// A comparison into memory sets the mask register but does not obey it: it covers whole repeats.
template <bool sets_mask, typename T>
UNCANNY_INLINE isa::Lanes whole_lanes(Mask mask, uint8_t repeats) {
  const isa::Lanes lanes = masked_lanes<sets_mask, T>(mask, repeats);
  return lanes.counted ? lanes : isa::Lanes::whole(repeats);
}

template <typename T>
UNCANNY_INLINE void compare(isa::Local dst, isa::Strided a, const isa::Strided* b, uint64_t scalar,
                            AscendC::CMPMODE mode, isa::Lanes lanes) {
  UNCANNY_TAKES(Compare, T, half, float, int32_t);
  const isa::Compare instruction{isa::type_of<T>,
                                 static_cast<isa::Relation>(mode),
                                 b == nullptr,
                                 false,
                                 dst,
                                 a,
                                 b != nullptr ? *b : a,
                                 scalar,
                                 lanes};
  const uint64_t bytes = static_cast<uint32_t>(lanes.mask[0]) * sizeof(T);
  if (lanes.counted && bytes % isa::kRepeatBytes != 0) isa::remark(isa::Remark::part_repeat, bytes);
  uncanny_aiv_compare(&instruction);
}

template <typename T>
UNCANNY_INLINE void select(isa::Select::Bits source, isa::Local bits, isa::Strided dst, isa::Strided a,
                           const isa::Strided* b, uint64_t scalar, isa::Lanes lanes) {
  UNCANNY_TAKES(Select, T, half, float);
  const isa::Select instruction{isa::type_of<T>,       source, b == nullptr, bits, dst, a,
                                b != nullptr ? *b : a, scalar, lanes};
  uncanny_aiv_select(&instruction);
}

constexpr isa::Select::Bits bits_for(AscendC::SELMODE mode) {
  return mode == AscendC::SELMODE::VSEL_CMPMASK_SPR ? isa::Select::Bits::reused : isa::Select::Bits::consumed;
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T, typename U>
UNCANNY_INLINE void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                            CMPMODE mode, uint32_t count) {
  const uncanny::isa::Strided b = uncanny::basic::dense(src1);
  uncanny::basic::compare<T>(dst.operand(), uncanny::basic::dense(src0), &b, 0, mode,
                             uncanny::basic::counted_lanes(count));
}

template <typename T, typename U, bool isSetMask = true>
UNCANNY_INLINE void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                            CMPMODE mode, uncanny::basic::Mask mask, uint8_t repeats,
                            const BinaryRepeatParams& strides) {
  const uncanny::isa::Strided b = uncanny::basic::strided(src1, strides.src1BlkStride, strides.src1RepStride);
  uncanny::basic::compare<T>(dst.operand(), uncanny::basic::strided(src0, strides.src0BlkStride, strides.src0RepStride),
                             &b, 0, mode, uncanny::basic::whole_lanes<isSetMask, T>(mask, repeats));
}

// Into the compare register.
template <typename T, bool isSetMask = true>
UNCANNY_INLINE void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
                            uncanny::basic::Mask mask, const BinaryRepeatParams& strides) {
  UNCANNY_TAKES(Compare, T, half, float);
  const uncanny::isa::Compare instruction{uncanny::isa::type_of<T>,
                                          static_cast<uncanny::isa::Relation>(mode),
                                          false,
                                          true,
                                          {},
                                          uncanny::basic::strided(src0, strides.src0BlkStride, strides.src0RepStride),
                                          uncanny::basic::strided(src1, strides.src1BlkStride, strides.src1RepStride),
                                          0,
                                          uncanny::basic::masked_lanes<isSetMask, T>(mask, 1)};
  uncanny_aiv_compare(&instruction);
}

#define UNCANNY_COMPARE_SCALAR(name)                                                                                  \
  template <typename T, typename U>                                                                                   \
  UNCANNY_INLINE void name(const LocalTensor<U>& dst, const LocalTensor<T>& src, const T scalar, CMPMODE mode,        \
                           uint32_t count) {                                                                          \
    uncanny::basic::compare<T>(dst.operand(), uncanny::basic::dense(src), nullptr, uncanny::isa::scalar_bits(scalar), \
                               mode, uncanny::basic::counted_lanes(count));                                           \
  }                                                                                                                   \
  template <typename T, typename U, bool isSetMask = true>                                                            \
  UNCANNY_INLINE void name(const LocalTensor<U>& dst, const LocalTensor<T>& src, const T scalar, CMPMODE mode,        \
                           uncanny::basic::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides) {            \
    uncanny::basic::compare<T>(                                                                                       \
        dst.operand(), uncanny::basic::strided(src, strides.srcBlkStride, strides.srcRepStride), nullptr,             \
        uncanny::isa::scalar_bits(scalar), mode, uncanny::basic::whole_lanes<isSetMask, T>(mask, repeats));           \
  }

UNCANNY_COMPARE_SCALAR(CompareScalar)
UNCANNY_COMPARE_SCALAR(Compares)
#undef UNCANNY_COMPARE_SCALAR

// `bits = a < b` compares all of a.
template <typename T>
struct CompareExpression {
  using IsTensorExpression = void;
  template <typename U>
  UNCANNY_INLINE void assign_to(const LocalTensor<U>& dst) const {
    Compare(dst, a, b, mode, a.GetSize());
  }
  LocalTensor<T> a, b;
  CMPMODE mode;
};

#define UNCANNY_RELATION(symbol, mode)                                                                    \
  template <typename T>                                                                                   \
  UNCANNY_INLINE CompareExpression<T> operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
    return {a, b, CMPMODE::mode};                                                                         \
  }

UNCANNY_RELATION(<, LT)
UNCANNY_RELATION(>, GT)
UNCANNY_RELATION(==, EQ)
UNCANNY_RELATION(<=, LE)
UNCANNY_RELATION(>=, GE)
UNCANNY_RELATION(!=, NE)
#undef UNCANNY_RELATION

template <typename T>
UNCANNY_INLINE void GetCmpMask(const LocalTensor<T>& dst) {
  const uncanny::isa::MoveCompareRegister move{dst.operand(), true};
  uncanny_aiv_move_compare_register(&move);
}

template <typename T>
UNCANNY_INLINE void SetCmpMask(const LocalTensor<T>& src) {
  const uncanny::isa::MoveCompareRegister move{src.operand(), false};
  uncanny_aiv_move_compare_register(&move);
}

template <typename T, typename U>
UNCANNY_INLINE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
                           const LocalTensor<T>& src1, SELMODE mode, uint32_t count) {
  using uncanny::basic::dense;
  const uncanny::isa::Strided b = dense(src1);
  uncanny::basic::select<T>(uncanny::basic::bits_for(mode), bits.operand(), dense(dst), dense(src0), &b, 0,
                            uncanny::basic::counted_lanes(count));
}

template <typename T, typename U>
UNCANNY_INLINE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, T src1,
                           SELMODE mode, uint32_t count) {
  using uncanny::basic::dense;
  uncanny::basic::select<T>(uncanny::basic::bits_for(mode), bits.operand(), dense(dst), dense(src0), nullptr,
                            uncanny::isa::scalar_bits(src1), uncanny::basic::counted_lanes(count));
}

template <typename T, typename U, bool isSetMask = true>
UNCANNY_INLINE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
                           const LocalTensor<T>& src1, SELMODE mode, uncanny::basic::Mask mask, uint8_t repeats,
                           const BinaryRepeatParams& strides) {
  using uncanny::basic::strided;
  const uncanny::isa::Strided b = strided(src1, strides.src1BlkStride, strides.src1RepStride);
  uncanny::basic::select<T>(uncanny::basic::bits_for(mode), bits.operand(),
                            strided(dst, strides.dstBlkStride, strides.dstRepStride),
                            strided(src0, strides.src0BlkStride, strides.src0RepStride), &b, 0,
                            uncanny::basic::masked_lanes<isSetMask, T>(mask, repeats));
}

template <typename T, typename U, bool isSetMask = true>
UNCANNY_INLINE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, T src1,
                           SELMODE mode, uncanny::basic::Mask mask, uint8_t repeats,
                           const BinaryRepeatParams& strides) {
  using uncanny::basic::strided;
  uncanny::basic::select<T>(uncanny::basic::bits_for(mode), bits.operand(),
                            strided(dst, strides.dstBlkStride, strides.dstRepStride),
                            strided(src0, strides.src0BlkStride, strides.src0RepStride), nullptr,
                            uncanny::isa::scalar_bits(src1), uncanny::basic::masked_lanes<isSetMask, T>(mask, repeats));
}

// The compare register holds the bits, or in tensor mode their address.
template <typename T, SELMODE mode>
UNCANNY_INLINE void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                           uint8_t repeats, const BinaryRepeatParams& strides) {
  static_assert(mode != SELMODE::VSEL_TENSOR_SCALAR_MODE, "this form of Select has two source tensors");
  using Bits = uncanny::isa::Select::Bits;
  using uncanny::basic::strided;
  constexpr bool in_register = mode == SELMODE::VSEL_CMPMASK_SPR;
  const uncanny::isa::Local bits =
      in_register ? uncanny::isa::Local{}
                  : uncanny::frame::operand_at(uncanny_core_result(uncanny::isa::Result::compare_low));
  const uncanny::isa::Strided b = strided(src1, strides.src1BlkStride, strides.src1RepStride);
  uncanny::basic::select<T>(in_register ? Bits::compare_register : Bits::consumed, bits,
                            strided(dst, strides.dstBlkStride, strides.dstRepStride),
                            strided(src0, strides.src0BlkStride, strides.src0RepStride), &b, 0,
                            uncanny::basic::current_lanes(repeats));
}

// The compare register holds the scalar.
template <typename T, typename U>
UNCANNY_INLINE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
                           uint8_t repeats, const BinaryRepeatParams& strides) {
  using uncanny::basic::strided;
  uncanny::basic::select<T>(
      uncanny::isa::Select::Bits::consumed, bits.operand(), strided(dst, strides.dstBlkStride, strides.dstRepStride),
      strided(src0, strides.src0BlkStride, strides.src0RepStride), nullptr,
      uncanny_core_result(uncanny::isa::Result::compare_low), uncanny::basic::current_lanes(repeats));
}

}  // namespace AscendC
