#pragma once

#include "ascendc/basic/map.h"

namespace AscendC {

enum class TransposeType : uint8_t {
  TRANSPOSE_TYPE_NONE,
  TRANSPOSE_NZ2ND_0213,
  TRANSPOSE_NZ2NZ_0213,
  TRANSPOSE_NZ2NZ_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITHOUT_N,
  TRANSPOSE_NZ2NZ_012_WITHOUT_N,
  TRANSPOSE_ND2ND_ONLY,
  TRANSPOSE_ND_UB_GM,
  TRANSPOSE_GRAD_ND_UB_GM,
  TRANSPOSE_ND2ND_B16,
  TRANSPOSE_NCHW2NHWC,
  TRANSPOSE_NHWC2NCHW,
};

struct TransposeParamsExt {
  constexpr TransposeParamsExt() = default;
  constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
      : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

  uint16_t nSize = 0;
  uint16_t cSize = 0;
  uint16_t hSize = 0;
  uint16_t wSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

struct TransDataTo5HDParams {
  constexpr TransDataTo5HDParams() = default;
  constexpr TransDataTo5HDParams(bool dst_high_half, bool src_high_half, uint8_t repeats, uint16_t dst_repeat,
                                 uint16_t src_repeat)
      : dstHighHalf(dst_high_half),
        srcHighHalf(src_high_half),
        repeatTimes(repeats),
        dstRepStride(dst_repeat),
        srcRepStride(src_repeat) {}

  bool dstHighHalf = false;
  bool srcHighHalf = false;
  uint8_t repeatTimes = 1;
  uint16_t dstRepStride = 0;
  uint16_t srcRepStride = 0;
};

}  // namespace AscendC

namespace uncanny::basic {

// `dst_row(i)` and `src_row(i)` give the operands of the sixteen rows.
template <typename T, typename DstRow, typename SrcRow>
UNCANNY_INLINE void transpose_blocks(DstRow dst_row, SrcRow src_row, const AscendC::TransDataTo5HDParams& params) {
  static_assert(sizeof(T) <= 4, "TransDataTo5HD takes elements of 8, 16 or 32 bits");
  isa::TransposeBlocks instruction;
  instruction.element_bytes = sizeof(T);
  instruction.dst_high_half = params.dstHighHalf;
  instruction.src_high_half = params.srcHighHalf;
  for (uint32_t i = 0; i < isa::TransposeBlocks::kRows; ++i) {
    instruction.dst[i] = dst_row(i);
    instruction.src[i] = src_row(i);
  }
  instruction.repeats = params.repeatTimes;
  instruction.dst_repeat_stride = params.dstRepStride;
  instruction.src_repeat_stride = params.srcRepStride;
  uncanny_aiv_transpose_blocks(&instruction);
}

}  // namespace uncanny::basic

namespace AscendC {

// One 16 x 16 matrix.
template <typename T>
UNCANNY_INLINE void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  UNCANNY_TAKES(Transpose, T, half, bfloat16_t, int16_t, uint16_t);
  const uncanny::isa::Transpose instruction{sizeof(T), dst.operand(), src.operand(), 1, 16, 16};
  uncanny_aiv_transpose(&instruction);
}

template <typename T>
UNCANNY_INLINE void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                              const LocalTensor<uint8_t>& /*scratch*/, const TransposeParamsExt& params) {
  static_assert(sizeof(T) <= 4, "Transpose takes elements of 8, 16 or 32 bits");
  const uint32_t pixels = uint32_t{params.hSize} * params.wSize;
  uncanny::isa::Transpose instruction{sizeof(T), dst.operand(), src.operand(), params.nSize, params.cSize, pixels};
  if (params.transposeType == TransposeType::TRANSPOSE_NHWC2NCHW) {
    instruction.rows = pixels;
    instruction.columns = params.cSize;
  } else if (params.transposeType == TransposeType::TRANSPOSE_ND2ND_B16 && sizeof(T) == 2) {
    instruction.matrices = 1;
    instruction.rows = instruction.columns = 16;
  } else if (params.transposeType != TransposeType::TRANSPOSE_NCHW2NHWC) {
    uncanny_core_fault(uncanny::isa::Fault::exception, "Transpose does not take TransposeType {} with {}-byte elements",
                       static_cast<int64_t>(params.transposeType), sizeof(T));
  }
  uncanny_aiv_transpose(&instruction);
}

template <typename T>
UNCANNY_INLINE void TransDataTo5HD(const LocalTensor<T> (&dst)[NCHW_CONV_ADDR_LIST_SIZE],
                                   const LocalTensor<T> (&src)[NCHW_CONV_ADDR_LIST_SIZE],
                                   const TransDataTo5HDParams& params) {
  uncanny::basic::transpose_blocks<T>([&](uint32_t i) { return dst[i].operand(); },
                                      [&](uint32_t i) { return src[i].operand(); }, params);
}

// The lists hold what GetPhyAddr returned.
template <typename T>
UNCANNY_INLINE void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& params) {
  uncanny::basic::transpose_blocks<T>([&](uint32_t i) { return uncanny::frame::operand_at(dst[i]); },
                                      [&](uint32_t i) { return uncanny::frame::operand_at(src[i]); }, params);
}

template <typename T>
UNCANNY_INLINE void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                                   const TransDataTo5HDParams& params) {
  uncanny::basic::transpose_blocks<T>([&](uint32_t i) { return uncanny::frame::operand_at(dst.GetValue(i)); },
                                      [&](uint32_t i) { return uncanny::frame::operand_at(src.GetValue(i)); }, params);
}

}  // namespace AscendC
