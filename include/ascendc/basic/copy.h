// DataCopy, DataCopyPad, and the atomic modes of copies to global memory.
#pragma once

#include "ascendc/basic/copy_params.h"
#include "ascendc/basic/cube_copy.h"
#include "ascendc/basic/map.h"
#include "ascendc/basic/side.h"

namespace uncanny::basic {

template <typename T>
UNCANNY_INLINE void move(const AscendC::LocalTensor<T>& dst, uint64_t dst_pitch, const AscendC::GlobalTensor<T>& src,
                         uint64_t src_pitch, uint32_t bursts, uint32_t bytes,
                         const isa::Move::Padding& padding = {sizeof(T), 0, 0, 0}) {
  if (bursts == 1 && dst.memory() == isa::Memory::ub && padding.left_bytes + padding.right_bytes == 0) {
    uncanny_core_load(dst.operand(), src.operand(), {bytes, sizeof(T)}, &isa::core());
    return;
  }
  const isa::Move instruction{side(dst, dst_pitch), side(src, src_pitch), bursts, bytes, padding};
  uncanny_core_move(&instruction);
}

template <typename T>
UNCANNY_INLINE void move(const AscendC::GlobalTensor<T>& dst, uint64_t dst_pitch, const AscendC::LocalTensor<T>& src,
                         uint64_t src_pitch, uint32_t bursts, uint32_t bytes) {
  if (bursts == 1 && src.memory() == isa::Memory::ub) {
    uncanny_core_store(dst.operand(), src.operand(), bytes, &isa::core());
    return;
  }
  const isa::Registers& registers = isa::registers();
  const isa::Move instruction{side(dst, dst_pitch), side(src, src_pitch), bursts, bytes, {sizeof(T), 0, 0, 0},
                              registers.atomic,     registers.atomic_type};
  uncanny_core_move(&instruction);
}

template <typename T>
UNCANNY_INLINE void move(const AscendC::LocalTensor<T>& dst, uint64_t dst_pitch, const AscendC::LocalTensor<T>& src,
                         uint64_t src_pitch, uint32_t bursts, uint32_t bytes) {
  const isa::Move instruction{side(dst, dst_pitch), side(src, src_pitch), bursts, bytes, {sizeof(T), 0, 0, 0}};
  uncanny_core_move(&instruction);
}

template <typename Dst, typename Src>
UNCANNY_INLINE void move_blocks(const Dst& dst, const Src& src, const AscendC::DataCopyParams& params) {
  constexpr uint32_t block = isa::kBlockBytes;
  const uint32_t bytes = params.blockLen * block;
  move(dst, bytes + params.dstStride * block, src, bytes + params.srcStride * block, params.blockCount, bytes);
}

// A last part block is not copied.
template <typename Dst, typename Src>
UNCANNY_INLINE void move_count(const Dst& dst, const Src& src, uint32_t count) {
  const uint64_t asked = frame::bytes_of<typename Dst::PrimType>(count);
  const uint64_t bytes = asked & ~uint64_t{isa::kBlockBytes - 1};
  if (__builtin_expect(bytes != asked, 0)) isa::remark(isa::Remark::part_block, asked);
  move(dst, 0, src, 0, 1, bytes > ~uint32_t{0} ? ~uint32_t{0} : static_cast<uint32_t>(bytes));
}

constexpr uint64_t padded_pitch(uint64_t bytes, uint64_t gap_blocks) {
  return isa::whole_blocks(bytes) + gap_blocks * isa::kBlockBytes;
}

template <typename T, typename Params, typename Value>
UNCANNY_INLINE void load_padded(const AscendC::LocalTensor<T>& dst, const AscendC::GlobalTensor<T>& src,
                                const Params& params, const AscendC::DataCopyPadExtParams<Value>& pad) {
  if (pad.isPad) isa::registers().pad_value = isa::scalar_bits(pad.paddingValue);
  const auto left = static_cast<uint32_t>(pad.leftPadding * sizeof(T));
  const auto right = static_cast<uint32_t>(pad.rightPadding * sizeof(T));
  const uint64_t bytes = params.blockLen;
  move(dst, padded_pitch(left + bytes + right, params.dstStride), src, bytes + params.srcStride, params.blockCount,
       params.blockLen, {sizeof(T), left, right, isa::registers().pad_value});
}

template <typename T, typename Params>
UNCANNY_INLINE void store_padded(const AscendC::GlobalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                 const Params& params) {
  const uint64_t bytes = params.blockLen;
  move(dst, bytes + params.dstStride, src, padded_pitch(bytes, params.srcStride), params.blockCount, params.blockLen);
}

template <typename T>
UNCANNY_INLINE void set_atomic(isa::Atomic mode) {
  UNCANNY_TAKES(an atomic copy, T, half, bfloat16_t, float, int8_t, int16_t, int32_t);
  isa::set_atomic(mode);
  isa::registers().atomic_type = isa::type_of<T>;
}

}  // namespace uncanny::basic

#define UNCANNY_DATA_COPY(Dst, Src)                                                                \
  template <typename T>                                                                            \
  UNCANNY_INLINE void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count) {             \
    uncanny::basic::move_count(dst, src, count);                                                   \
  }                                                                                                \
  template <typename T>                                                                            \
  UNCANNY_INLINE void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& params, \
                               const DataCopyEnhancedParams& /*ignored*/ = {}) {                   \
    uncanny::basic::move_blocks(dst, src, params);                                                 \
  }

namespace AscendC {

UNCANNY_DATA_COPY(LocalTensor, GlobalTensor)
UNCANNY_DATA_COPY(GlobalTensor, LocalTensor)

template <typename T>
UNCANNY_INLINE void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  uncanny::basic::move_count(dst, src, count);
}

// The types differ only on the way to the bias table, and out of the 310P's L0C.
template <typename T, typename U>
UNCANNY_INLINE void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params,
                             const DataCopyEnhancedParams& enhanced = {}) {
  using namespace uncanny;
  if constexpr (isa::type_of<T> == isa::type_of<U> && sizeof(T) == sizeof(U)) {
    if (dst.memory() <= isa::Memory::l1 && src.memory() <= isa::Memory::l1) {
      return basic::move_blocks(dst, src.template ReinterpretCast<T>(), params);
    }
  } else {
    static_assert(isa::kIs310P || (basic::is_one_of<T, float> && basic::is_one_of<U, half>),
                  "on this chip DataCopy converts only half to float");
  }
  basic::move_for_cube(basic::side(dst), isa::type_of<T>, basic::side(src), isa::type_of<U>, params, enhanced);
}

template <typename T>
UNCANNY_INLINE void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                                const DataCopyPadExtParams<T>& pad) {
  uncanny::basic::load_padded(dst, src, params, pad);
}

template <typename T>
UNCANNY_INLINE void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
                                const DataCopyPadParams& pad) {
  uncanny::basic::load_padded(dst, src, params, pad);
}

template <typename T>
UNCANNY_INLINE void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                                const DataCopyExtParams& params) {
  uncanny::basic::store_padded(dst, src, params);
}

template <typename T>
UNCANNY_INLINE void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
  uncanny::basic::store_padded(dst, src, params);
}

// The padding of later copies whose isPad is false.
template <typename T, TPosition position = TPosition::MAX>
UNCANNY_INLINE void SetPadValue(T value) {
  uncanny::isa::registers().pad_value = uncanny::isa::scalar_bits(value);
}

template <typename T>
UNCANNY_INLINE void SetAtomicAdd() {
  uncanny::basic::set_atomic<T>(uncanny::isa::Atomic::add);
}
template <typename T>
UNCANNY_INLINE void SetAtomicMax() {
  uncanny::basic::set_atomic<T>(uncanny::isa::Atomic::max);
}
template <typename T>
UNCANNY_INLINE void SetAtomicMin() {
  uncanny::basic::set_atomic<T>(uncanny::isa::Atomic::min);
}
template <typename T>
UNCANNY_INLINE void SetAtomicType() {
  uncanny::basic::set_atomic<T>(uncanny::isa::registers().atomic);
}
UNCANNY_INLINE void SetAtomicNone() { uncanny::isa::registers().atomic = uncanny::isa::Atomic::none; }
UNCANNY_INLINE void DisableDmaAtomic() { SetAtomicNone(); }

}  // namespace AscendC

#undef UNCANNY_DATA_COPY
