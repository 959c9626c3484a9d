// Lowers the count and mask forms of a lanewise call to the Map instruction.
#pragma once

#include "ascendc/basic/lanes.h"

namespace uncanny::basic {

template <bool sets_mask = true, typename T, typename U>
UNCANNY_INLINE void map_count(isa::Op op, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& a,
                              const AscendC::LocalTensor<U>& b, uint64_t scalar, uint32_t count) {
  const isa::Opcode code = isa::Opcode::of(op, isa::type_of<T>, isa::type_of<U>);
  if constexpr (sets_mask) {
    uncanny_aiv_map_count(dst.operand(), a.operand(), b.operand(), scalar, {count, code}, &isa::core());
  } else {
    const isa::Map map{code, dense<T, U>(dst), dense<U, T>(a), dense<U, T>(b), scalar, counted_lanes<false>(count)};
    uncanny_aiv_map(&map);
  }
}

template <bool sets_mask, typename T, typename U>
UNCANNY_INLINE void map_masked(isa::Op op, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& a,
                               uint64_t scalar, Mask mask, uint8_t repeats, const AscendC::UnaryRepeatParams& strides) {
  const isa::Map map{isa::Opcode::of(op, isa::type_of<T>, isa::type_of<U>),
                     strided(dst, strides.dstBlkStride, strides.dstRepStride),
                     strided(a, strides.srcBlkStride, strides.srcRepStride),
                     {},
                     scalar,
                     masked_lanes<sets_mask, T, U>(mask, repeats)};
  uncanny_aiv_map(&map);
}

template <bool sets_mask, typename T, typename U>
UNCANNY_INLINE void map_masked(isa::Op op, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& a,
                               const AscendC::LocalTensor<U>& b, uint64_t scalar, Mask mask, uint8_t repeats,
                               const AscendC::BinaryRepeatParams& strides) {
  const isa::Map map{isa::Opcode::of(op, isa::type_of<T>, isa::type_of<U>),
                     strided(dst, strides.dstBlkStride, strides.dstRepStride),
                     strided(a, strides.src0BlkStride, strides.src0RepStride),
                     strided(b, strides.src1BlkStride, strides.src1RepStride),
                     scalar,
                     masked_lanes<sets_mask, T, U>(mask, repeats)};
  uncanny_aiv_map(&map);
}

}  // namespace uncanny::basic

// The device's compiler refuses other types too. No call takes bfloat16_t on the 310P.
#define UNCANNY_TAKES(name, T, ...)                                                                                 \
  static_assert(!uncanny::isa::kIs310P || !uncanny::basic::is_one_of<T, bfloat16_t>, "the 310P has no bfloat16_t"); \
  static_assert(uncanny::basic::is_one_of<T, __VA_ARGS__>, "on this chip " #name " takes only " #__VA_ARGS__)
