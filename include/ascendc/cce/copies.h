// Intrinsics that copy between global memory and UB, and within UB. A gap runs from one burst's end to the next start.
#pragma once

#include "ascendc/basic/copy.h"
#include "ascendc/cce/operands.h"

namespace uncanny::cce {

// In blocks. The stream id, which the device's callers leave at 0, has no effect.
UNCANNY_INLINE AscendC::DataCopyParams bursts(uint8_t /*stream*/, uint16_t count, uint16_t length, uint16_t src_gap,
                                              uint16_t dst_gap) {
  return {count, length, src_gap, dst_gap};
}

UNCANNY_INLINE AscendC::DataCopyParams bursts(uint64_t config) {
  return {field<uint16_t>(config, 4, 12), field<uint16_t>(config, 16), field<uint16_t>(config, 32),
          field<uint16_t>(config, 48)};
}

// Lengths and gaps in global memory count bytes, gaps in UB blocks, and padding elements of T.
template <typename T>
UNCANNY_INLINE void load_padded(__ubuf__ void* dst, const __gm__ void* src, uint8_t /*stream*/, uint16_t count,
                                uint32_t bytes, uint8_t left, uint8_t right, uint32_t src_gap, uint32_t dst_gap) {
  AscendC::DataCopyPad(in_ub<T>(dst), in_gm<T>(src), AscendC::DataCopyExtParams{count, bytes, src_gap, dst_gap, 0},
                       AscendC::DataCopyPadExtParams<T>{false, left, right, 0});
}

// Padding never reaches global memory.
template <typename T>
UNCANNY_INLINE void store_padded(__gm__ void* dst, const __ubuf__ void* src, uint8_t /*stream*/, uint16_t count,
                                 uint32_t bytes, uint8_t /*left*/, uint8_t /*right*/, uint32_t src_gap,
                                 uint32_t dst_gap) {
  AscendC::DataCopyPad(in_gm<T>(dst), in_ub<T>(src), AscendC::DataCopyExtParams{count, bytes, src_gap, dst_gap, 0});
}

}  // namespace uncanny::cce

template <typename... Bursts>
UNCANNY_INLINE void copy_gm_to_ubuf(__ubuf__ void* dst, const __gm__ void* src, Bursts... bursts) {
  namespace cce = uncanny::cce;
  AscendC::DataCopy(cce::in_ub<uint8_t>(dst), cce::in_gm<uint8_t>(src), cce::bursts(bursts...));
}

template <typename... Bursts>
UNCANNY_INLINE void copy_ubuf_to_gm(__gm__ void* dst, const __ubuf__ void* src, Bursts... bursts) {
  namespace cce = uncanny::cce;
  AscendC::DataCopy(cce::in_gm<uint8_t>(dst), cce::in_ub<uint8_t>(src), cce::bursts(bursts...));
}

template <typename... Bursts>
UNCANNY_INLINE void copy_ubuf_to_ubuf(__ubuf__ void* dst, const __ubuf__ void* src, Bursts... bursts) {
  namespace cce = uncanny::cce;
  AscendC::DataCopy(cce::in_ub<uint8_t>(dst), cce::in_ub<uint8_t>(src), cce::bursts(bursts...));
}

#define UNCANNY_PADDED_COPIES(bits)                                                                                 \
  template <typename... Bursts>                                                                                     \
  UNCANNY_INLINE UNCANNY_NOT_ON_310P void copy_gm_to_ubuf_align_b##bits(__ubuf__ void* dst, const __gm__ void* src, \
                                                                        Bursts... bursts) {                         \
    uncanny::cce::load_padded<uint##bits##_t>(dst, src, bursts...);                                                 \
  }                                                                                                                 \
  template <typename... Bursts>                                                                                     \
  UNCANNY_INLINE UNCANNY_NOT_ON_310P void copy_ubuf_to_gm_align_b##bits(__gm__ void* dst, const __ubuf__ void* src, \
                                                                        Bursts... bursts) {                         \
    uncanny::cce::store_padded<uint##bits##_t>(dst, src, bursts...);                                                \
  }

UNCANNY_PADDED_COPIES(8)
UNCANNY_PADDED_COPIES(16)
UNCANNY_PADDED_COPIES(32)
#undef UNCANNY_PADDED_COPIES

UNCANNY_INLINE void set_mov_pad_val(uint64_t bits) { uncanny::isa::registers().pad_value = bits; }

// One intrinsic sets what copies to global memory do, and another the type in which they do it.
#define UNCANNY_ATOMIC_MODE(mode) \
  UNCANNY_INLINE void set_atomic_##mode() { uncanny::isa::set_atomic(uncanny::isa::Atomic::mode); }
#define UNCANNY_ATOMIC_TYPE(name, type) \
  UNCANNY_INLINE void set_atomic_##name() { uncanny::isa::registers().atomic_type = uncanny::isa::Type::type; }

UNCANNY_ATOMIC_MODE(none)
UNCANNY_ATOMIC_MODE(add)
UNCANNY_ATOMIC_MODE(max)
UNCANNY_ATOMIC_MODE(min)
UNCANNY_ATOMIC_TYPE(f32, f32)
UNCANNY_ATOMIC_TYPE(f16, f16)
UNCANNY_ATOMIC_TYPE(s32, i32)
UNCANNY_ATOMIC_TYPE(s16, i16)
UNCANNY_ATOMIC_TYPE(s8, i8)
#undef UNCANNY_ATOMIC_MODE
#undef UNCANNY_ATOMIC_TYPE

UNCANNY_INLINE UNCANNY_NOT_ON_310P void set_atomic_bf16() {
  uncanny::isa::registers().atomic_type = uncanny::isa::Type::bf16;
}
