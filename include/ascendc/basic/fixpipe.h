// Moves results from L0C to global memory or L1, converting and quantising them on the way.
#pragma once

#include "ascendc/basic/cube_copy.h"
#include "ascendc/basic/map.h"

// A name that begins with V takes a scale for each column.
enum QuantMode_t : uint8_t {
  NoQuant = 0,
  F322F16 = 1,
  VREQ8 = 8,
  REQ8 = 9,
  VDEQF16 = 10,
  DEQF16 = 11,
  VSHIFTS322S16 = 12,
  SHIFTS322S16 = 13,
  F322BF16 = 16,
  VQF162B8_PRE = 17,
  QF162B8_PRE = 18,
  VQF162S4_PRE = 19,
  QF162S4_PRE = 20,
  VREQ4 = 21,
  REQ4 = 22,
  VQF322B8_PRE = 23,
  QF322B8_PRE = 24,
  VQF322S4_PRE = 25,
  QF322S4_PRE = 26,
};

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR };

struct FixpipeConfig {
  CO2Layout format;
};
inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};

// `srcStride` is the rows from one strip to the next. `dstStride` is the elements from row to row, or for NZ the blocks
// from strip to strip. From matrix to matrix the source counts in KiB, and the destination in elements.
struct FixpipeParamsV220 {
  constexpr FixpipeParamsV220() = default;
  constexpr FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t src_stride, uint32_t dst_stride, bool relu)
      : nSize(columns), mSize(rows), srcStride(src_stride), dstStride(dst_stride), reluEn(relu) {}
  constexpr FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t src_stride, uint32_t dst_stride, bool relu,
                              QuantMode_t mode, int64_t scale, uint16_t matrices, uint16_t src_matrix_stride,
                              uint16_t dst_matrix_stride, uint8_t unit_flag)
      : nSize(columns),
        mSize(rows),
        srcStride(src_stride),
        dstStride(dst_stride),
        quantPre(mode),
        deqScalar(static_cast<uint64_t>(scale)),
        ndNum(matrices),
        srcNdStride(src_matrix_stride),
        dstNdStride(dst_matrix_stride),
        reluEn(relu),
        unitFlag(unit_flag) {}

  uint16_t nSize = 0;
  uint16_t mSize = 0;
  uint16_t srcStride = 0;
  uint32_t dstStride = 0;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  uint16_t ndNum = 1;
  uint16_t srcNdStride = 0;
  uint16_t dstNdStride = 0;
  bool reluEn = false;
  uint8_t unitFlag = 0;
  bool isChannelSplit = false;
};

// The 950's. No call takes it on these chips.
template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
  static_assert(static_cast<int>(format) < 0, "only the Ascend 950 has FixpipeParamsArch3510");
};

// The same as FixpipeParamsV220, with the scale and the matrices in registers.
struct DataCopyCO12DstParams {
  constexpr DataCopyCO12DstParams() = default;
  constexpr DataCopyCO12DstParams(uint16_t columns, uint16_t rows, uint32_t dst_stride, uint16_t src_stride,
                                  QuantMode_t mode, uint8_t relu, bool splits, bool whole_rows)
      : nSize(columns),
        mSize(rows),
        dstStride(dst_stride),
        srcStride(src_stride),
        quantPre(mode),
        reluPre(relu),
        channelSplit(splits),
        nz2ndEn(whole_rows) {}

  uint8_t sid = 0;
  uint16_t nSize = 0;
  uint16_t mSize = 0;
  uint32_t dstStride = 0;
  uint16_t srcStride = 0;
  uint8_t unitFlag = 0;
  QuantMode_t quantPre = NoQuant;
  uint8_t reluPre = 0;
  bool channelSplit = false;
  bool nz2ndEn = false;
};

struct QuantParams {
  constexpr QuantParams(QuantMode_t mode = NoQuant, uint64_t scale = 0)  // NOLINT(google-explicit-constructor)
      : quantPre(mode), deqScalar(scale) {}

  QuantMode_t quantPre;
  uint64_t deqScalar;
};

struct Nz2NdParams {
  constexpr Nz2NdParams() = default;
  constexpr Nz2NdParams(bool whole_rows, uint16_t matrices, uint16_t src_matrix_stride, uint16_t dst_matrix_stride,
                        uint16_t columns)
      : nz2ndEn(whole_rows),
        ndNum(matrices),
        srcNdStride(src_matrix_stride),
        dstNdStride(dst_matrix_stride),
        originalNSize(columns) {}

  bool nz2ndEn = false;
  uint16_t ndNum = 1;
  uint16_t srcNdStride = 0;
  uint16_t dstNdStride = 0;
  uint16_t originalNSize = 0;
};

// The older form. A burst is a strip, whose length counts the source's blocks. The strides are gaps, in fractals and in
// blocks, except that with nz2ndEn `dstStride` is the elements from row to row.
template <typename T = int32_t>
struct FixpipeParams {
  constexpr FixpipeParams() = default;
  constexpr FixpipeParams(uint16_t strips, uint16_t length, uint16_t src_gap, uint32_t dst_stride)
      : cburstNum(strips), burstLen(length), dstStride(dst_stride), srcStride(src_gap) {}

  uint16_t cburstNum = 0;
  uint16_t burstLen = 1;
  uint32_t dstStride = 0;
  uint16_t srcStride = 0;
  QuantParams quantParams;
  bool reluEn = false;
  Nz2NdParams nz2ndParams;
  uint8_t unitFlag = 0;
};

}  // namespace AscendC

namespace uncanny::basic {

// Faults if the mode does not turn the one type into the other.
UNCANNY_INLINE isa::Fixpipe::Scaling scaling_of(QuantMode_t mode, isa::Type to, isa::Type from) {
  using isa::Type;
  using Scaling = isa::Fixpipe::Scaling;
  const bool to_bytes = to == Type::i8 || to == Type::u8;
  if (mode == NoQuant && to == from) return Scaling::none;
  if (from == Type::f32) {
    if ((mode == F322F16 && to == Type::f16) || (mode == F322BF16 && to == Type::bf16)) return Scaling::none;
    if (mode == QF322B8_PRE && to_bytes) return Scaling::word;
    if (mode == VQF322B8_PRE && to_bytes) return Scaling::column_words;
  } else {
    if ((mode == DEQF16 && to == Type::f16) || (mode == REQ8 && to_bytes)) return Scaling::word;
    if ((mode == VDEQF16 && to == Type::f16) || (mode == VREQ8 && to_bytes)) return Scaling::column_words;
  }
  uncanny_core_fault(isa::Fault::exception,
                     "Fixpipe's quantPre is {}, which does not give the destination's type from the source's, or is "
                     "not implemented",
                     mode);
}

UNCANNY_INLINE void fixpipe(const isa::Move::Side& dst, isa::Type to, const isa::Move::Side& src, isa::Type from,
                            const AscendC::DataCopyCO12DstParams& params) {
  const isa::Registers& registers = isa::registers();
  isa::require_field(params.reluPre, 0, 1, "Fixpipe's reluPre is {}; only 0 and 1 are implemented");
  const uint32_t element_bytes = isa::bits_of(to) / 8;
  // A strip of bytes is as wide as two of the source, so that its rows fill blocks. An odd last one stays narrow.
  const uint32_t strip = params.channelSplit && element_bytes == 4 ? 8 : element_bytes == 1 ? 32 : 16;
  isa::Fixpipe drain{};
  drain.dst_type = to;
  drain.src_type = from;
  drain.dst = with_pitch(dst, uint64_t{params.nz2ndEn ? params.dstStride : strip} * element_bytes);
  drain.dst_strip_pitch = uint64_t{params.dstStride} * isa::kBlockBytes;
  drain.dst_strip_columns = params.nz2ndEn ? 0 : strip;
  drain.src = local_in(isa::Memory::l0c, src, "Fixpipe's source must be in CO1");
  drain.src_strip_pitch = params.srcStride * isa::kFractalRows * 4;
  drain.rows = params.mSize;
  drain.columns = params.nSize;
  drain.scaling = scaling_of(params.quantPre, to, from);
  const bool by_column = drain.scaling == isa::Fixpipe::Scaling::column_words;
  drain.scale = by_column ? registers.cube.column_scales : registers.cube.scale;
  drain.relu = params.reluPre != 0;
  drain.unit_flag = params.unitFlag;
  drain.atomic = dst.memory == isa::Memory::global ? registers.atomic : isa::Atomic::none;
  drain.atomic_type = registers.atomic_type;

  const auto move_on = [&](int64_t dst_bytes, uint32_t src_bytes) {
    drain.dst = advanced(drain.dst, dst_bytes);
    drain.src = {drain.src.offset + src_bytes, drain.src.extent - static_cast<int32_t>(src_bytes)};
  };
  if (params.nz2ndEn) {
    for (uint32_t matrix = 0; matrix < registers.cube.matrices; ++matrix) {
      uncanny_aic_fixpipe(&drain);
      move_on(int64_t{registers.cube.dst_matrix_stride} * element_bytes, registers.cube.src_matrix_stride * 1024);
    }
    return;
  }
  const uint32_t odd_columns = strip == 32 && isa::fractals_for(params.nSize) % 2 != 0 ? params.nSize % 32 : 0;
  drain.columns -= odd_columns;
  uncanny_aic_fixpipe(&drain);
  if (odd_columns == 0) return;
  move_on(static_cast<int64_t>(drain.columns / 32 * drain.dst_strip_pitch), drain.columns / 16 * drain.src_strip_pitch);
  drain.scale += by_column ? drain.columns * sizeof(uint64_t) : 0;
  drain.dst.pitch = drain.dst_strip_columns = 16;
  drain.columns = odd_columns;
  uncanny_aic_fixpipe(&drain);
}

// `scales`, if not null, is in L1, and goes through the fixpipe buffer in pieces that fit.
UNCANNY_INLINE void fixpipe(const isa::Move::Side& dst, isa::Type to, const isa::Move::Side& src, isa::Type from,
                            const AscendC::FixpipeParamsV220& params, bool whole_rows, const isa::Move::Side* scales) {
  isa::CubeRegisters& registers = isa::registers().cube;
  registers.scale = params.deqScalar;
  if (whole_rows) {
    registers.matrices = params.ndNum;
    registers.src_matrix_stride = params.srcNdStride;
    registers.dst_matrix_stride = params.dstNdStride;
  }
  AscendC::DataCopyCO12DstParams piece(params.nSize, params.mSize, params.dstStride, params.srcStride, params.quantPre,
                                       params.reluEn ? 1 : 0, params.isChannelSplit, whole_rows);
  piece.unitFlag = params.unitFlag;
  if (scales == nullptr) return fixpipe(dst, to, src, from, piece);
  constexpr int64_t kPieceColumns = 256;
  const int64_t element_bytes = isa::bits_of(to) / 8;
  registers.column_scales = 0;
  for (int64_t done = 0; done < params.nSize; done += kPieceColumns) {
    piece.nSize = static_cast<uint16_t>(params.nSize - done < kPieceColumns ? params.nSize - done : kPieceColumns);
    move_to_table({isa::Memory::fixpipe_buffer, 0, isa::kUnknownLocalExtent, 0}, advanced(*scales, done * 8), false,
                  {1, static_cast<uint16_t>(isa::fractals_for(piece.nSize)), 0, 0});
    isa::barrier(isa::Pipe::fix);
    const int64_t dst_bytes = whole_rows ? done * element_bytes : done * element_bytes * params.dstStride;
    fixpipe(advanced(dst, dst_bytes), to, advanced(src, done * 4 * params.srcStride), from, piece);
    isa::barrier(isa::Pipe::fix);
  }
}

template <typename T>
UNCANNY_INLINE AscendC::FixpipeParamsV220 modern(const AscendC::FixpipeParams<T>& old, isa::Type to) {
  const AscendC::Nz2NdParams& rows = old.nz2ndParams;
  const auto m = static_cast<uint16_t>(old.burstLen / 2);
  const uint32_t strip_blocks = to == isa::Type::f16 || to == isa::Type::bf16 || isa::bits_of(to) == 8 ? m : 2 * m;
  return {rows.nz2ndEn ? rows.originalNSize : static_cast<uint16_t>(old.cburstNum * isa::kFractalRows),
          m,
          static_cast<uint16_t>((isa::fractals_for(m) + old.srcStride) * isa::kFractalRows),
          rows.nz2ndEn ? old.dstStride : strip_blocks + old.dstStride,
          old.reluEn,
          old.quantParams.quantPre,
          static_cast<int64_t>(old.quantParams.deqScalar),
          rows.ndNum,
          rows.srcNdStride,
          rows.dstNdStride,
          old.unitFlag};
}

template <typename Dst, typename U, typename... Rest>
UNCANNY_INLINE void fixpipe_tensor(const Dst& dst, const AscendC::LocalTensor<U>& src, const Rest&... rest) {
  using T = typename Dst::PrimType;
  UNCANNY_TAKES(the source of Fixpipe, U, float, int32_t);
  UNCANNY_TAKES(Fixpipe, T, half, bfloat16_t, float, int8_t, uint8_t, int32_t);
  fixpipe(side(dst), isa::type_of<T>, side(src), isa::type_of<U>, rest...);
}

}  // namespace uncanny::basic

#define UNCANNY_FIXPIPE(Dst)                                                                                       \
  template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>                                   \
  UNCANNY_NOT_ON_310P UNCANNY_INLINE void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src,                    \
                                                  const FixpipeParamsV220& params) {                               \
    uncanny::basic::fixpipe_tensor(dst, src, params, config.format == CO2Layout::ROW_MAJOR, nullptr);              \
  }                                                                                                                \
  template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, typename S = uint64_t>            \
  UNCANNY_NOT_ON_310P UNCANNY_INLINE void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src,                    \
                                                  const LocalTensor<S>& scales, const FixpipeParamsV220& params) { \
    const uncanny::isa::Move::Side table = uncanny::basic::side(scales);                                           \
    uncanny::basic::fixpipe_tensor(dst, src, params, config.format == CO2Layout::ROW_MAJOR, &table);               \
  }                                                                                                                \
  template <typename T, typename U, typename V>                                                                    \
  UNCANNY_NOT_ON_310P UNCANNY_INLINE void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src,                    \
                                                  const FixpipeParams<V>& params) {                                \
    uncanny::basic::fixpipe_tensor(dst, src, uncanny::basic::modern(params, uncanny::isa::type_of<T>),             \
                                   params.nz2ndParams.nz2ndEn, nullptr);                                           \
  }                                                                                                                \
  template <typename T, typename U, typename S, typename V>                                                        \
  UNCANNY_NOT_ON_310P UNCANNY_INLINE void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src,                    \
                                                  const LocalTensor<S>& scales, const FixpipeParams<V>& params) {  \
    const uncanny::isa::Move::Side table = uncanny::basic::side(scales);                                           \
    uncanny::basic::fixpipe_tensor(dst, src, uncanny::basic::modern(params, uncanny::isa::type_of<T>),             \
                                   params.nz2ndParams.nz2ndEn, &table);                                            \
  }                                                                                                                \
  template <typename T, typename U>                                                                                \
  UNCANNY_NOT_ON_310P UNCANNY_INLINE void DataCopy(const Dst<T>& dst, const LocalTensor<U>& src,                   \
                                                   const DataCopyCO12DstParams& params) {                          \
    uncanny::basic::fixpipe_tensor(dst, src, params);                                                              \
  }

namespace AscendC {

UNCANNY_FIXPIPE(GlobalTensor)
UNCANNY_FIXPIPE(LocalTensor)

UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetFixpipeNz2ndFlag(uint16_t matrices, uint16_t src_stride,
                                                            uint16_t dst_stride) {
  uncanny::isa::CubeRegisters& registers = uncanny::isa::registers().cube;
  registers.matrices = matrices;
  registers.src_matrix_stride = src_stride;
  registers.dst_matrix_stride = dst_stride;
}

UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetFixpipePreQuantFlag(uint64_t scale) {
  uncanny::isa::registers().cube.scale = scale;
}

// Says where in the fixpipe buffer the columns' scales are. No ReLU mode that is implemented reads a table.
template <typename T, bool is_relu = false>
UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetFixPipeConfig(const LocalTensor<T>& table, bool /*unit_flag*/ = false) {
  if constexpr (!is_relu) uncanny::isa::registers().cube.column_scales = table.operand().offset;
}

template <typename T>
UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetFixPipeConfig(const LocalTensor<T>& /*relu*/, const LocalTensor<T>& scales,
                                                         bool /*unit_flag*/ = false) {
  uncanny::isa::registers().cube.column_scales = scales.operand().offset;
}

}  // namespace AscendC

#undef UNCANNY_FIXPIPE
