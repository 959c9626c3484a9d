// The parameters of copies. A stride here is the gap from the end of one burst to the start of the next.
#pragma once

#include "ascendc/isa/types.h"

enum class pad_t : uint8_t { PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5 };

namespace AscendC {

// DataCopy counts in blocks. DataCopyPad counts in bytes, except for gaps on chip.
struct DataCopyParams {
  constexpr DataCopyParams() : srcStride(0), dstStride(0) {}
  constexpr DataCopyParams(uint16_t bursts, uint16_t length, uint16_t src_gap, uint16_t dst_gap)
      : blockCount(bursts), blockLen(length), srcStride(src_gap), dstStride(dst_gap) {}

  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  union {
    uint16_t srcStride;
    uint16_t srcGap;
  };
  union {
    uint16_t dstStride;
    uint16_t dstGap;
  };
};

struct DataCopyExtParams {
  constexpr DataCopyExtParams() = default;
  constexpr DataCopyExtParams(uint16_t bursts, uint32_t bytes, uint32_t src_gap, uint32_t dst_gap, uint32_t reserved)
      : blockCount(bursts), blockLen(bytes), srcStride(src_gap), dstStride(dst_gap), rsv(reserved) {}

  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  uint32_t srcStride = 0;
  uint32_t dstStride = 0;
  uint32_t rsv = 0;
};

// Padding counts elements.
template <typename T>
struct DataCopyPadExtParams {
  constexpr DataCopyPadExtParams() = default;
  constexpr DataCopyPadExtParams(bool pads, uint8_t left, uint8_t right, T value)
      : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  T paddingValue = {};
};

// The value is an element's bits.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
  using DataCopyPadExtParams::DataCopyPadExtParams;
};

enum class BlockMode : uint8_t {
  BLOCK_MODE_NORMAL,
  BLOCK_MODE_MATRIX,
  BLOCK_MODE_VECTOR,
  BLOCK_MODE_SMALL_CHANNEL,
  BLOCK_MODE_DEPTHWISE,
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

// Only copies between the 310P's L0C and UB heed it.
struct DataCopyEnhancedParams {
  constexpr DataCopyEnhancedParams() = default;
  constexpr DataCopyEnhancedParams(BlockMode mode, DeqScale scale, uint64_t value, uint8_t store_mode, bool relu,
                                   pad_t pad_mode, uint64_t pad_value)
      : blockMode(mode),
        deqScale(scale),
        deqValue(value),
        sidStoreMode(store_mode),
        isRelu(relu),
        padMode(pad_mode),
        padValue(pad_value) {}

  BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
  DeqScale deqScale = DeqScale::DEQ_NONE;
  uint64_t deqValue = 0;
  uint8_t sidStoreMode = 0;
  bool isRelu = false;
  pad_t padMode = pad_t::PAD_NONE;
  uint64_t padValue = 0;
  uint64_t deqTensorAddr = 0;
};

// One dimension of a sliced copy; the innermost comes first. `endIndex` is inclusive, and `stride` is a gap.
struct SliceInfo {
  constexpr SliceInfo() = default;
  constexpr SliceInfo(uint32_t start, uint32_t end, uint32_t gap, uint32_t blocks, uint32_t extent = 0)
      : startIndex(start), endIndex(end), stride(gap), burstLen(blocks), shapeValue(extent) {}

  uint32_t startIndex = 0;
  uint32_t endIndex = 31;
  uint32_t stride = 0;
  uint32_t burstLen = 1;
  uint32_t shapeValue = 0;
};

// NZ is a matrix cut into strips of columns, each stored row by row. Strides here run from start to start.
struct Nd2NzParams {
  constexpr Nd2NzParams() = default;
  constexpr Nd2NzParams(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t src_matrix_elements,
                        uint16_t src_row_elements, uint16_t dst_strip_blocks, uint16_t dst_row_blocks,
                        uint16_t dst_matrix_elements)
      : ndNum(matrices),
        nValue(rows),
        dValue(columns),
        srcNdMatrixStride(src_matrix_elements),
        srcDValue(src_row_elements),
        dstNzC0Stride(dst_strip_blocks),
        dstNzNStride(dst_row_blocks),
        dstNzMatrixStride(dst_matrix_elements) {}

  constexpr void SetNdNum(uint16_t value) { ndNum = value; }
  constexpr void SetNValue(uint16_t value) { nValue = value; }
  constexpr void SetDValue(uint16_t value) { dValue = value; }
  constexpr void SetSrcNdMatrixStride(uint16_t value) { srcNdMatrixStride = value; }
  constexpr void SetSrcDValue(uint16_t value) { srcDValue = value; }
  constexpr void SetDstNzC0Stride(uint16_t value) { dstNzC0Stride = value; }
  constexpr void SetDstNzNStride(uint16_t value) { dstNzNStride = value; }
  constexpr void SetDstNzMatrixStride(uint16_t value) { dstNzMatrixStride = value; }

  uint16_t ndNum = 0;
  uint16_t nValue = 0;
  uint16_t dValue = 0;
  uint16_t srcNdMatrixStride = 0;
  uint16_t srcDValue = 0;
  uint16_t dstNzC0Stride = 0;
  uint16_t dstNzNStride = 0;
  uint16_t dstNzMatrixStride = 0;
};

struct Nz2NdParamsFull {
  constexpr Nz2NdParamsFull() = default;
  constexpr Nz2NdParamsFull(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t src_matrix_fractals,
                            uint16_t src_strip_rows, uint16_t dst_row_elements, uint16_t dst_matrix_elements)
      : ndNum(matrices),
        nValue(rows),
        dValue(columns),
        srcNdMatrixStride(src_matrix_fractals),
        srcNStride(src_strip_rows),
        dstDStride(dst_row_elements),
        dstNdMatrixStride(dst_matrix_elements) {}

  uint16_t ndNum = 1;
  uint16_t nValue = 0;
  uint16_t dValue = 0;
  uint16_t srcNdMatrixStride = 1;
  uint16_t srcNStride = 0;
  uint16_t dstDStride = 0;
  uint16_t dstNdMatrixStride = 1;
};

}  // namespace AscendC
