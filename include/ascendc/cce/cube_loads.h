// Intrinsics that fill L1, L0A, L0B, the bias table and the fixpipe buffer.
#pragma once

#include "ascendc/basic/copy_layouts.h"
#include "ascendc/basic/cube.h"
#include "ascendc/cce/copies.h"

namespace __cce_scalar {
using ::addr_cal_mode_t;
}

inline constexpr pad_t PAD_NONE = pad_t::PAD_NONE;

namespace uncanny::cce {

template <typename T>
UNCANNY_INLINE isa::Move::Side side(isa::Memory memory, T* pointer) {
  auto address = reinterpret_cast<uintptr_t>(pointer);
  if (memory == isa::Memory::global) return {memory, address, isa::kUnknownGlobalExtent, 0};
#ifndef __UNCANNY_CC__
  address -= reinterpret_cast<uintptr_t>(uncanny_core_address(static_cast<uint32_t>(memory), 0, 0, false));
#endif
  return {memory, static_cast<uint32_t>(address), isa::kUnknownLocalExtent, 0};
}

template <typename T>
UNCANNY_INLINE AscendC::LocalTensor<T> in_l1(const __cbuf__ void* pointer) {
  return tensor_at<T>(AscendC::TPosition::A1, side(isa::Memory::l1, pointer).address);
}

// Mode n reads consecutive pieces of 2^(n-1) bytes, and pads each to a block.
UNCANNY_INLINE void load_pieces(__cbuf__ void* dst, const __gm__ void* src, const AscendC::DataCopyParams& params,
                                pad_t mode) {
  isa::require_field(static_cast<int>(mode), 1, 5, "padding mode {} is not implemented");
  isa::require_field(params.blockLen, 1, 1, "lenBurst is {}; with a padding mode it must be 1");
  isa::require_field(params.srcStride, 0, 0, "srcGap is {}; with a padding mode it must be 0");
  const uint32_t bytes = 1U << (static_cast<int>(mode) - 1);
  const uint32_t padding = isa::registers().cube.padding;
  const isa::Move move{basic::with_pitch(side(isa::Memory::l1, dst), (1 + params.dstStride) * isa::kBlockBytes),
                       basic::with_pitch(side(isa::Memory::global, src), bytes),
                       params.blockCount,
                       bytes,
                       {static_cast<uint8_t>(bytes == 1 ? 1 : 2), 0, isa::kBlockBytes - bytes,
                        bytes == 1 ? padding & 0xff : padding >> 16}};
  uncanny_core_move(&move);
}

UNCANNY_INLINE AscendC::LoadData2DParams fractals(uint16_t start, uint8_t repeats, uint16_t src_stride,
                                                  uint16_t dst_gap, uint8_t stream, bool transposes,
                                                  addr_cal_mode_t order) {
  return {start, repeats, src_stride, stream, dst_gap, transposes, order};
}

// From global memory nothing is transposed.
UNCANNY_INLINE AscendC::LoadData2DParams fractals(uint16_t start, uint8_t repeats, uint16_t src_stride,
                                                  uint16_t dst_gap, uint8_t stream, addr_cal_mode_t order) {
  return fractals(start, repeats, src_stride, dst_gap, stream, false, order);
}

UNCANNY_INLINE AscendC::LoadData2dTransposeParams squares(uint16_t start, uint8_t repeats, uint16_t src_stride,
                                                          uint16_t dst_gap, bool descends, uint16_t dst_fractal_gap) {
  return {start, repeats, src_stride, dst_gap, dst_fractal_gap, static_cast<uint8_t>(descends)};
}

// Elements of fewer than 32 bits take their padding from the low half of the register.
UNCANNY_INLINE void load_patches(const isa::Move::Side& dst, const __cbuf__ void* src, uint32_t element_bits,
                                 uint16_t columns, uint16_t rows, uint16_t first_column, uint16_t first_row,
                                 uint8_t stride_w, uint8_t stride_h, uint8_t filter_w, uint8_t filter_h,
                                 uint8_t dilation_w, uint8_t dilation_h, bool wide_filter, bool tall_filter,
                                 bool transposes, bool second_map, uint16_t channels) {
  uint32_t& padding = isa::registers().cube.padding;
  const uint32_t given = padding;
  if (element_bits < 32) padding = (given & 0xffff) * 0x10001;
  const uint8_t no_pads[AscendC::PAD_SIZE] = {};
  basic::load_patches(
      dst, side(isa::Memory::l1, src), element_bits,
      AscendC::LoadData3DParamsV2<uint8_t>(no_pads, 0, 0, channels, columns, rows, first_column, first_row, stride_w,
                                           stride_h, filter_w, filter_h, dilation_w, dilation_h, transposes, false, 0,
                                           wide_filter, tall_filter, second_map));
  padding = given;
}

constexpr isa::FeatureMap feature_map(uint64_t word) {
  return {field<uint16_t>(word, 16), field<uint16_t>(word, 0), field<uint8_t>(word, 32),
          field<uint8_t>(word, 40),  field<uint8_t>(word, 48), field<uint8_t>(word, 56)};
}

}  // namespace uncanny::cce

template <typename Mode>
UNCANNY_INLINE void copy_gm_to_cbuf(__cbuf__ void* dst, const __gm__ void* src, uint8_t stream, uint16_t count,
                                    uint16_t length, uint16_t src_gap, uint16_t dst_gap, Mode mode) {
  namespace cce = uncanny::cce;
  const AscendC::DataCopyParams params = cce::bursts(stream, count, length, src_gap, dst_gap);
  if (static_cast<pad_t>(mode) != PAD_NONE) return cce::load_pieces(dst, src, params, static_cast<pad_t>(mode));
  AscendC::DataCopy(cce::in_l1<uint8_t>(dst), cce::in_gm<uint8_t>(src), params);
}

template <typename... Bursts>
UNCANNY_INLINE void copy_cbuf_to_gm(__gm__ void* dst, const __cbuf__ void* src, Bursts... bursts) {
  namespace cce = uncanny::cce;
  AscendC::DataCopy(cce::in_gm<uint8_t>(dst), cce::in_l1<uint8_t>(src), cce::bursts(bursts...));
}

// After the stream id come the fields of Nd2NzParams.
#define UNCANNY_LOAD_STRIPS(suffix, bytes)                                                         \
  template <typename... Fields>                                                                    \
  UNCANNY_INLINE UNCANNY_NOT_ON_310P void copy_gm_to_cbuf_multi_nd2nz_##suffix(                    \
      __cbuf__ void* dst, const __gm__ void* src, uint8_t /*stream*/, Fields... fields) {          \
    using namespace uncanny;                                                                       \
    basic::move_to_nz(cce::side(isa::Memory::l1, dst), cce::side(isa::Memory::global, src), bytes, \
                      AscendC::Nd2NzParams(fields...));                                            \
  }

UNCANNY_LOAD_STRIPS(b8, 1)
UNCANNY_LOAD_STRIPS(b16, 2)
UNCANNY_LOAD_STRIPS(b32s, 4)
#undef UNCANNY_LOAD_STRIPS

#define UNCANNY_LOAD_FRACTALS(name, To, to, From, from)                                                            \
  template <typename T, typename... Fields>                                                                        \
  UNCANNY_INLINE void name(To T* dst, const From T* src, Fields... fields) {                                       \
    using namespace uncanny;                                                                                       \
    basic::load_fractals(cce::side(isa::Memory::to, dst), cce::side(isa::Memory::from, src), isa::element_bits<T>, \
                         cce::fractals(fields...));                                                                \
  }

// Pointers to int4 elements have no type, so those forms have names of their own.
#define UNCANNY_LOADS_TO(unit, To, to)                                                                          \
  UNCANNY_LOAD_FRACTALS(load_gm_to_##unit, To, to, __gm__, global)                                              \
  UNCANNY_LOAD_FRACTALS(load_cbuf_to_##unit, To, to, __cbuf__, l1)                                              \
  template <typename... Fields>                                                                                 \
  UNCANNY_INLINE void load_cbuf_to_##unit##_s4(To void* dst, const __cbuf__ void* src, Fields... fields) {      \
    load_cbuf_to_##unit(static_cast<To int4b_t*>(dst), static_cast<const __cbuf__ int4b_t*>(src), fields...);   \
  }                                                                                                             \
  template <typename T, typename... Fields>                                                                     \
  UNCANNY_INLINE UNCANNY_NOT_ON_310P void load_cbuf_to_##unit##_transpose(To T* dst, const __cbuf__ T* src,     \
                                                                          Fields... fields) {                   \
    using namespace uncanny;                                                                                    \
    basic::load_squares(cce::side(isa::Memory::to, dst), cce::side(isa::Memory::l1, src), isa::element_bits<T>, \
                        cce::squares(fields...));                                                               \
  }                                                                                                             \
  template <typename T, typename... Fields>                                                                     \
  UNCANNY_INLINE void img2colv2_cbuf_to_##unit(To T* dst, const __cbuf__ T* src, Fields... fields) {            \
    using namespace uncanny;                                                                                    \
    cce::load_patches(cce::side(isa::Memory::to, dst), src, isa::element_bits<T>, fields...);                   \
  }

UNCANNY_LOAD_FRACTALS(load_gm_to_cbuf, __cbuf__, l1, __gm__, global)
UNCANNY_LOADS_TO(ca, __ca__, l0a)
UNCANNY_LOADS_TO(cb, __cb__, l0b)
#undef UNCANNY_LOAD_FRACTALS
#undef UNCANNY_LOADS_TO

template <typename... Fields>
UNCANNY_INLINE void img2colv2_cbuf_to_ca_s4(__ca__ void* dst, const __cbuf__ void* src, Fields... fields) {
  uncanny::cce::load_patches(uncanny::cce::side(uncanny::isa::Memory::l0a, dst), src, 4, fields...);
}

// The word has the width, the height, and the padding on the left, right, top and bottom.
UNCANNY_INLINE void set_fmatrix(uint64_t word) {
  uncanny::isa::registers().cube.maps[0] = uncanny::cce::feature_map(word);
}
UNCANNY_INLINE void set_fmatrix_b(uint64_t word) {
  uncanny::isa::registers().cube.maps[1] = uncanny::cce::feature_map(word);
}
UNCANNY_INLINE void set_padding(uint64_t bits) { uncanny::isa::registers().cube.padding = static_cast<uint32_t>(bits); }

// `config` has the repeats, from bit 16 their length, and from bit 32 the gap between them.
#define UNCANNY_CREATE_MATRIX(unit, To, to)                                                        \
  template <typename T, typename Value>                                                            \
  UNCANNY_INLINE void create_##unit##_matrix(To T* dst, uint64_t config, Value value) {            \
    using namespace uncanny;                                                                       \
    UNCANNY_TAKES(create_##unit##_matrix, Value, half, bfloat16_t, int32_t, uint32_t);             \
    basic::fill_bursts(cce::side(isa::Memory::to, dst), cce::field<uint16_t>(config, 0, 15),       \
                       cce::field<uint16_t>(config, 16, 15), cce::field<uint16_t>(config, 32, 15), \
                       basic::pattern_of(value));                                                  \
  }

UNCANNY_CREATE_MATRIX(cbuf, __cbuf__, l1)
UNCANNY_CREATE_MATRIX(ca, __ca__, l0a)
UNCANNY_CREATE_MATRIX(cb, __cb__, l0b)
#undef UNCANNY_CREATE_MATRIX

// The bias table has no pointers. With `widens`, halves become floats.
UNCANNY_INLINE UNCANNY_NOT_ON_310P void copy_cbuf_to_bt(uint64_t dst, const __cbuf__ void* src, uint16_t widens,
                                                        uint16_t count, uint16_t length, uint16_t src_gap,
                                                        uint16_t dst_gap) {
  using namespace uncanny;
  basic::move_to_table({isa::Memory::bias_table, static_cast<uint32_t>(dst), isa::kUnknownLocalExtent, 0},
                       cce::side(isa::Memory::l1, src), widens != 0, {count, length, src_gap, dst_gap});
}

UNCANNY_INLINE UNCANNY_NOT_ON_310P void copy_cbuf_to_fbuf(__fbuf__ void* dst, const __cbuf__ void* src, uint16_t count,
                                                          uint16_t length, uint16_t src_gap, uint16_t dst_gap) {
  using namespace uncanny;
  basic::move_to_table(cce::side(isa::Memory::fixpipe_buffer, dst), cce::side(isa::Memory::l1, src), false,
                       {count, length, src_gap, dst_gap});
}
