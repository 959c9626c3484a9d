// The paths of DataCopy that count in units other than blocks: to the bias table and the fixpipe buffer, and between
// the 310P's L0C and UB.
#pragma once

#include "ascendc/basic/copy_params.h"
#include "ascendc/basic/side.h"
#include "ascendc/isa/cube.h"

namespace uncanny::basic {

// A burst and the destination's gap count in 64 bytes for the bias table, and in 128 for the fixpipe buffer.
UNCANNY_INLINE void move_to_table(const isa::Move::Side& dst, const isa::Move::Side& src, bool widens,
                                  const AscendC::DataCopyParams& params) {
  const uint32_t unit = dst.memory == isa::Memory::bias_table ? 64 : 128;
  const uint32_t bytes = params.blockLen * unit;
  const isa::Move::Side to = with_pitch(dst, (widens ? 2 * bytes : bytes) + params.dstStride * unit);
  const isa::Move::Side from = with_pitch(src, bytes + params.srcStride * isa::kBlockBytes);
  if (widens) {
    const isa::WidenBias widen{to, from, params.blockCount, bytes / 2};
    uncanny_core_widen_bias(&widen);
  } else {
    const isa::Move move{to, from, params.blockCount, bytes, {1, 0, 0, 0}};
    uncanny_core_move(&move);
  }
}

// A burst counts in fractals, or in rows for BLOCK_MODE_VECTOR, of which each lies in a fractal of its own. Gaps count
// in fractals in L0C, and in blocks in UB.
inline void move_from_l0c(const isa::Move::Side& dst, isa::Type to, const isa::Move::Side& src, isa::Type from,
                          const AscendC::DataCopyParams& params, const AscendC::DataCopyEnhancedParams& enhanced) {
  using AscendC::DeqScale;
  using Scaling = isa::Fixpipe::Scaling;
  const bool by_rows = enhanced.blockMode == AscendC::BlockMode::BLOCK_MODE_VECTOR;
  const bool to_bytes = isa::bits_of(to) == 8;
  const bool fills_half = to_bytes && enhanced.sidStoreMode < 2;
  const uint32_t row_bytes = fills_half ? isa::kBlockBytes : 2 * isa::bits_of(to);
  const uint32_t fractal_bytes = 32 * isa::bits_of(from);
  const uint32_t rows = by_rows ? 1 : params.blockLen * isa::kFractalRows;
  const uint64_t dst_pitch =
      uint64_t{by_rows ? params.blockLen : rows} * row_bytes + params.dstStride * isa::kBlockBytes;
  const uint32_t src_pitch = (params.blockLen + params.srcStride) * fractal_bytes;

  isa::Fixpipe drain{};
  drain.dst_type = to;
  drain.src_type = from;
  drain.dst_strip_columns = isa::kFractalRows;
  drain.dst_strip_pitch = by_rows ? row_bytes : dst_pitch;
  drain.src_strip_pitch = by_rows ? fractal_bytes : src_pitch;
  drain.rows = rows;
  drain.columns = (by_rows ? params.blockLen : params.blockCount) * isa::kFractalRows;
  drain.relu = enhanced.isRelu;
  if (enhanced.deqScale == DeqScale::DEQ) {
    drain.scaling = Scaling::word;
    drain.scale = isa::scalar_bits(static_cast<float>(isa::from_scalar_bits<half>(enhanced.deqValue)));
  } else if (enhanced.deqScale == DeqScale::DEQ8 || enhanced.deqScale == DeqScale::DEQ16) {
    drain.scaling = Scaling::word;
    drain.scale = enhanced.deqValue;
  } else if (enhanced.deqScale != DeqScale::DEQ_NONE) {
    drain.scaling = enhanced.deqScale == DeqScale::VDEQ ? Scaling::strip_halves : Scaling::strip_words;
    drain.scale = frame::operand_at(enhanced.deqTensorAddr).offset;
  }
  const isa::Move::Side first = advanced(dst, to_bytes && enhanced.sidStoreMode == 1 ? isa::kBlockBytes / 2 : 0);
  for (int64_t burst = 0; burst < (by_rows ? params.blockCount : 1); ++burst) {
    drain.dst = with_pitch(advanced(first, burst * static_cast<int64_t>(dst_pitch)), row_bytes);
    drain.src = local_in(isa::Memory::l0c, advanced(src, burst * src_pitch), "the source must be in CO1");
    uncanny_aic_fixpipe(&drain);
  }
}

inline void move_to_l0c(const isa::Move::Side& dst, const isa::Move::Side& src, isa::Type type,
                        const AscendC::DataCopyParams& params, bool by_rows) {
  const uint32_t row_bytes = 2 * isa::bits_of(type);
  const uint32_t fractal_bytes = isa::kFractalRows * row_bytes;
  const uint32_t unit = by_rows ? row_bytes : fractal_bytes;
  const int64_t dst_pitch = int64_t{params.blockLen + params.dstStride} * fractal_bytes;
  const int64_t src_pitch = params.blockLen * unit + params.srcStride * isa::kBlockBytes;
  for (int64_t burst = 0; burst < params.blockCount; ++burst) {
    const isa::Move move{with_pitch(advanced(dst, burst * dst_pitch), fractal_bytes),
                         with_pitch(advanced(src, burst * src_pitch), unit),
                         params.blockLen,
                         unit,
                         {1, 0, 0, 0}};
    uncanny_core_move(&move);
  }
}

UNCANNY_INLINE void move_for_cube(const isa::Move::Side& dst, isa::Type to, const isa::Move::Side& src, isa::Type from,
                                  const AscendC::DataCopyParams& params,
                                  const AscendC::DataCopyEnhancedParams& enhanced) {
  if constexpr (isa::kIs310P) {
    const bool by_rows = enhanced.blockMode == AscendC::BlockMode::BLOCK_MODE_VECTOR;
    if (!by_rows && enhanced.blockMode != AscendC::BlockMode::BLOCK_MODE_MATRIX) {
      uncanny_core_fault(isa::Fault::exception, "a copy to or from L0C needs BLOCK_MODE_MATRIX or BLOCK_MODE_VECTOR");
    }
    if (src.memory == isa::Memory::l0c) return move_from_l0c(dst, to, src, from, params, enhanced);
    if (dst.memory == isa::Memory::l0c && to == from) return move_to_l0c(dst, src, to, params, by_rows);
  } else if (dst.memory == isa::Memory::bias_table || dst.memory == isa::Memory::fixpipe_buffer) {
    return move_to_table(dst, src, to != from, params);
  }
  uncanny_core_fault(isa::Fault::exception, "this chip's DataCopy has no path between these positions for these types");
}

}  // namespace uncanny::basic
