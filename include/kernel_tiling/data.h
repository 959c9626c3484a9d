// What host and kernel share for the calls that reshape, reduce, sort and quantise.
#pragma once

#include "ascendc/frame/data_format.h"
#include "kernel_tiling/structure.h"

// The manual leaves the fields of these three unnamed.
#define UNCANNY_PAD_FIELDS(field) field(uint32_t, srcHeight) field(uint32_t, srcWidth)
#define UNCANNY_TRANSPOSE_FIELDS(field) \
  field(uint32_t, batches) field(uint32_t, heads) field(uint32_t, rows) field(uint32_t, columns)

// The model's TopK reads none of these.
// clang-format off
#define UNCANNY_TOPK_FIELDS(field) \
  field(int32_t, tmpLocalSize) field(int32_t, allDataSize) field(int32_t, innerDataSize) field(uint32_t, sortRepeat) \
  field(int32_t, mrgSortRepeat) field(int32_t, kAlignFourBytes) field(int32_t, kAlignTwoBytes) \
  field(int32_t, maskOffset) field(int32_t, maskVreducev2FourBytes) field(int32_t, maskVreducev2TwoBytes) \
  field(int32_t, mrgSortSrc1offset) field(int32_t, mrgSortSrc2offset) field(int32_t, mrgSortSrc3offset) \
  field(int32_t, mrgSortTwoQueueSrc1Offset) field(int32_t, mrgFourQueueTailPara1) \
  field(int32_t, mrgFourQueueTailPara2) field(int32_t, srcIndexOffset) field(uint32_t, copyUbToUbBlockCount) \
  field(int32_t, topkMrgSrc1MaskSizeOffset) field(int32_t, topkNSmallSrcIndexOffset) \
  field(uint32_t, vreduceValMask0) field(uint32_t, vreduceValMask1) \
  field(uint32_t, vreduceIdxMask0) field(uint32_t, vreduceIdxMask1) \
  field(uint16_t, vreducehalfValMask0) field(uint16_t, vreducehalfValMask1) field(uint16_t, vreducehalfValMask2) \
  field(uint16_t, vreducehalfValMask3) field(uint16_t, vreducehalfValMask4) field(uint16_t, vreducehalfValMask5) \
  field(uint16_t, vreducehalfValMask6) field(uint16_t, vreducehalfValMask7)
// clang-format on

UNCANNY_TILING_STRUCT(PadTiling, UNCANNY_PAD_FIELDS)
UNCANNY_TILING_STRUCT(UnPadTiling, UNCANNY_PAD_FIELDS)
UNCANNY_TILING_STRUCT(ConfusionTransposeTiling, UNCANNY_TRANSPOSE_FIELDS)
UNCANNY_TILING_STRUCT(TopkTiling, UNCANNY_TOPK_FIELDS)

namespace AscendC {

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };

struct TopKConfig {
  TopKAlgo algo = TopKAlgo::MERGE_SORT;
  TopKOrder order = TopKOrder::UNSET;
  bool sorted = true;
};

enum class SortType { RADIX_SORT, MERGE_SORT };

struct SortConfig {
  SortType type = SortType::RADIX_SORT;
  bool isDescend = false;
};

struct TransDataConfig {
  DataFormat srcFormat;
  DataFormat dstFormat;
};

}  // namespace AscendC

namespace uncanny {
namespace tiling {

constexpr bool is_plain_and_blocked(AscendC::DataFormat plain, AscendC::DataFormat blocked) {
  return plain == AscendC::DataFormat::NCDHW &&
         (blocked == AscendC::DataFormat::NDC1HWC0 || blocked == AscendC::DataFormat::FRACTAL_Z_3D);
}

constexpr bool is_known_conversion(AscendC::TransDataConfig config) {
  return is_plain_and_blocked(config.srcFormat, config.dstFormat) ||
         is_plain_and_blocked(config.dstFormat, config.srcFormat);
}

}  // namespace tiling
}  // namespace uncanny
