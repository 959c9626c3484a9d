// Intrinsics that compare, and those that pick elements by bits or by offsets.
#pragma once

#include "ascendc/cce/operands.h"

namespace uncanny::cce {

// A comparison into memory covers whole repeats, and its bits are packed whatever the destination's strides.
template <typename T>
UNCANNY_INLINE void compare(isa::Relation relation, __ubuf__ uint8_t* dst, const __ubuf__ T* a, const __ubuf__ T* b,
                            bool with_scalar, uint64_t scalar, const Layout& layout) {
  UNCANNY_TAKES(a comparison, T, half, float, int32_t);
  const isa::Lanes lanes = basic::current_lanes(layout.repeats);
  const isa::Compare instruction{isa::type_of<T>,
                                 relation,
                                 with_scalar,
                                 false,
                                 at(dst),
                                 strided(a, layout.a),
                                 strided(b, layout.b),
                                 scalar,
                                 lanes.counted ? lanes : isa::Lanes::whole(layout.repeats)};
  uncanny_aiv_compare(&instruction);
}

// Each repeat overwrites the last one's bits.
template <typename T>
UNCANNY_INLINE void compare_to_register(isa::Relation relation, const __ubuf__ T* a, const __ubuf__ T* b,
                                        const Layout& layout) {
  UNCANNY_TAKES(vcmp, T, half, float);
  constexpr uint32_t kPerBlock = isa::kBlockBytes / sizeof(T);
  for (uint32_t i = 0; i < layout.repeats; ++i) {
    const isa::Compare instruction{isa::type_of<T>,
                                   relation,
                                   false,
                                   true,
                                   {},
                                   strided(a + i * layout.a.repeat * kPerBlock, layout.a),
                                   strided(b + i * layout.b.repeat * kPerBlock, layout.b),
                                   0,
                                   basic::current_lanes(1)};
    uncanny_aiv_compare(&instruction);
  }
}

UNCANNY_INLINE void move_compare_register(const __ubuf__ void* place, bool stores) {
  const isa::MoveCompareRegister move{at(place), stores};
  uncanny_aiv_move_compare_register(&move);
}

}  // namespace uncanny::cce

#define UNCANNY_RELATION(relation)                                                                                     \
  template <typename T, typename... Strides>                                                                           \
  UNCANNY_INLINE void vcmp_##relation(const __ubuf__ T* src0, const __ubuf__ T* src1, Strides... strides) {            \
    uncanny::cce::compare_to_register(uncanny::isa::Relation::relation, src0, src1, uncanny::cce::binary(strides...)); \
  }                                                                                                                    \
  template <typename T, typename... Strides>                                                                           \
  UNCANNY_INLINE void vcmpv_##relation(__ubuf__ uint8_t* dst, const __ubuf__ T* src0, const __ubuf__ T* src1,          \
                                       Strides... strides) {                                                           \
    uncanny::cce::compare(uncanny::isa::Relation::relation, dst, src0, src1, false, 0,                                 \
                          uncanny::cce::binary(strides...));                                                           \
  }                                                                                                                    \
  template <typename T, typename... Strides>                                                                           \
  UNCANNY_INLINE void vcmpvs_##relation(__ubuf__ uint8_t* dst, const __ubuf__ T* src, uncanny::cce::Scalar<T> scalar,  \
                                        Strides... strides) {                                                          \
    uncanny::cce::compare(uncanny::isa::Relation::relation, dst, src, src, true, uncanny::isa::scalar_bits(scalar),    \
                          uncanny::cce::unary(strides...));                                                            \
  }

UNCANNY_RELATION(lt)
UNCANNY_RELATION(gt)
UNCANNY_RELATION(eq)
UNCANNY_RELATION(le)
UNCANNY_RELATION(ge)
UNCANNY_RELATION(ne)
#undef UNCANNY_RELATION

UNCANNY_INLINE void set_cmpmask(const __ubuf__ void* src) { uncanny::cce::move_compare_register(src, false); }
UNCANNY_INLINE void get_cmpmask(__ubuf__ void* dst) { uncanny::cce::move_compare_register(dst, true); }

// The compare register holds the bits in mode 0, the scalar in mode 1, where src1 is the bits, and the bits' address in
// mode 2.
template <typename T>
UNCANNY_INLINE void vsel(__ubuf__ T* dst, const __ubuf__ T* src0, const __ubuf__ void* src1, uint8_t repeats,
                         uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat,
                         uint8_t src0_repeat, uint8_t src1_repeat, uint8_t mode = 0) {
  UNCANNY_TAKES(vsel, T, half, float);
  namespace isa = uncanny::isa;
  using uncanny::cce::strided;
  isa::require_field(mode, 0, 2, "vsel has no mode {}; they run from 0 to 2");
  const uint64_t word = mode == 0 ? 0 : uncanny_core_result(isa::Result::compare_low);
  const isa::Select instruction{isa::type_of<T>,
                                mode == 0 ? isa::Select::Bits::compare_register : isa::Select::Bits::consumed,
                                mode == 1,
                                mode == 2 ? uncanny::frame::operand_at(word) : uncanny::cce::at(src1),
                                strided(dst, {dst_block, dst_repeat}),
                                strided(src0, {src0_block, src0_repeat}),
                                strided(src1, {src1_block, src1_repeat}),
                                word,
                                uncanny::basic::current_lanes(repeats)};
  uncanny_aiv_select(&instruction);
}

// Keeps the elements that a fixed pattern names or, with pattern 0, the bits at src1. In counter mode the counter is
// the length of each repeat.
template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void vreducev2(__ubuf__ T* dst, const __ubuf__ T* src0, const __ubuf__ T* src1,
                                                  uint16_t repeats, uint8_t src0_block, uint8_t pattern,
                                                  uint16_t src0_repeat, uint8_t src1_repeat) {
  UNCANNY_TAKES(vreducev2, T, uint16_t, uint32_t);
  namespace isa = uncanny::isa;
  isa::require_field(pattern, 0, 7, "vreducev2 has no pattern {}; they run from 0 to 7");
  const isa::Lanes lanes = uncanny::basic::current_lanes(repeats);
  const isa::Compress instruction{sizeof(T),
                                  pattern,
                                  uncanny::cce::at(dst),
                                  uncanny::cce::strided(src0, {src0_block, src0_repeat}),
                                  uncanny::cce::strided(src1, {1, src1_repeat}),
                                  repeats,
                                  static_cast<uint32_t>(lanes.counted ? lanes.mask[0] : isa::kRepeatBytes / sizeof(T))};
  uncanny_aiv_compress(&instruction);
}

UNCANNY_INLINE int64_t get_rsvd_cnt() {
  return static_cast<int64_t>(uncanny_core_result(uncanny::isa::Result::kept_count));
}

// `table` is the address in UB from which the offsets count bytes.
template <typename T>
UNCANNY_INLINE void vgather(__ubuf__ T* dst, const __ubuf__ uint32_t* offsets, uint32_t table, uint16_t dst_repeat,
                            uint8_t repeats) {
  UNCANNY_TAKES(vgather, T, uint16_t, uint32_t);
  const uncanny::isa::Gather instruction{sizeof(T), uncanny::cce::strided(dst, {1, dst_repeat}),
                                         uncanny::frame::operand_at(table), uncanny::cce::at(offsets),
                                         uncanny::basic::current_lanes(repeats)};
  uncanny_aiv_gather(&instruction);
}

template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void vgatherb(__ubuf__ T* dst, const __ubuf__ uint32_t* offsets, uint32_t table,
                                                 uint16_t dst_repeat, uint8_t dst_block, uint8_t repeats) {
  UNCANNY_TAKES(vgatherb, T, uint16_t, uint32_t);
  const uncanny::isa::Gather instruction{uncanny::isa::kBlockBytes, uncanny::cce::strided(dst, {dst_block, dst_repeat}),
                                         uncanny::frame::operand_at(table), uncanny::cce::at(offsets),
                                         uncanny::isa::Lanes::whole(repeats)};
  uncanny_aiv_gather(&instruction);
}
