// Tiling and temporary space, in bytes, for the calls that reshape, reduce, sort and quantise.
//
// The manual gives no figures and the model uses no such space, so a size is a nominal block unless a comment says
// otherwise. Bad input is reported on stderr, and gives sizes of 0 or an empty tiling, which the kernel's call refuses.
#pragma once

#include <cstdint>

#include "graph/tensor.h"
#include "kernel_tiling/data.h"
#include "kernel_tiling/reduce_pattern.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/stored.h"

UNCANNY_HOST_TILING(PadTiling, UNCANNY_PAD_FIELDS)
UNCANNY_HOST_TILING(UnPadTiling, UNCANNY_PAD_FIELDS)
UNCANNY_HOST_TILING(ConfusionTransposeTiling, UNCANNY_TRANSPOSE_FIELDS)
UNCANNY_HOST_TILING(TopkTiling, UNCANNY_TOPK_FIELDS)

// Declares Get<name>MaxMinTmpSize, with those parameters before the two results.
#define UNCANNY_BOTH_SIZES(name, ...) void Get##name##MaxMinTmpSize(__VA_ARGS__, uint32_t& maxValue, uint32_t& minValue)
// And the two functions that return one size each.
#define UNCANNY_EACH_SIZE(name, ...)           \
  uint32_t Get##name##MaxTmpSize(__VA_ARGS__); \
  uint32_t Get##name##MinTmpSize(__VA_ARGS__); \
  UNCANNY_BOTH_SIZES(name, __VA_ARGS__)

#pragma GCC visibility push(default)
namespace AscendC {

UNCANNY_BOTH_SIZES(BroadCast, const platform_ascendc::PlatformAscendC& platform, const ge::Shape& srcShape,
                   const ge::Shape& dstShape, uint32_t typeSize, bool isReuseSource);

// Both sizes are 0.
void GetArangeMaxMinTmpSize(uint32_t& maxValue, uint32_t& minValue);
void GetArithProgressionMaxMinTmpSize(uint32_t& maxValue, uint32_t& minValue);

UNCANNY_BOTH_SIZES(Pad, const ge::Shape& srcShape, uint32_t typeSize);
UNCANNY_BOTH_SIZES(UnPad, const platform_ascendc::PlatformAscendC& platform, const ge::Shape& srcShape,
                   uint32_t typeSize);
void PadTilingFunc(const ge::Shape& srcShape, const ge::Shape& oriSrcShape, uint32_t stackBufferSize, uint32_t typeSize,
                   tiling::PadTiling& tiling);
void UnPadTilingFunc(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                     tiling::UnPadTiling& tiling);

// The shape is [B, N, S, H/N] for the types 1 to 6, and [H, W] for type 7.
UNCANNY_BOTH_SIZES(Transpose, const ge::Shape& srcShape, uint32_t typeSize, uint32_t transposeTypeIn);
UNCANNY_BOTH_SIZES(ConfusionTranspose, const ge::Shape& srcShape, uint32_t typeSize, uint32_t transposeTypeIn);
void GetTransposeTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                            uint32_t transposeTypeIn, tiling::ConfusionTransposeTiling& tiling);
void GetConfusionTransposeTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                                     uint32_t transposeTypeIn, tiling::ConfusionTransposeTiling& tiling);
void GetConfusionTransposeOnlyTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                                         tiling::ConfusionTransposeTiling& tiling);

bool GetTransDataMaxMinTmpSize(const platform_ascendc::PlatformAscendC& platform, const ge::Shape& srcShape,
                               const ge::Shape& dstShape, ge::DataType dataType, const TransDataConfig& config,
                               uint32_t& maxValue, uint32_t& minValue);

UNCANNY_EACH_SIZE(Select, const ge::Shape& src0Shape, const ge::Shape& src1Shape, uint32_t srcTypeSize,
                  const ge::Shape& maskShape, uint32_t maskTypeSize, bool isReuseMask);
UNCANNY_EACH_SIZE(SelectWithBytesMask, const ge::Shape& src0Shape, const ge::Shape& src1Shape, uint32_t srcTypeSize,
                  const ge::Shape& maskShape, uint32_t maskTypeSize, bool isReuseMask);
UNCANNY_EACH_SIZE(DropOut, const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource);

UNCANNY_BOTH_SIZES(Sum, uint32_t n, uint32_t typeSize, bool isReuseSource);
UNCANNY_BOTH_SIZES(Mean, uint32_t n, uint32_t srcTypeSize, uint32_t accTypeSize, bool isReuseSource);
UNCANNY_BOTH_SIZES(ReduceXorSum, const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource);
UNCANNY_BOTH_SIZES(CumSum, const ge::Shape& srcShape, uint32_t typeSize, bool isLastAxis, bool isReuseSource);

#define UNCANNY_REDUCTION_SIZES(name)                                                               \
  UNCANNY_BOTH_SIZES(name, const ge::Shape& srcShape, ge::DataType dataType, ReducePattern pattern, \
                     bool isSrcInnerPad, bool isReuseSource)
UNCANNY_REDUCTION_SIZES(ReduceSum);
UNCANNY_REDUCTION_SIZES(ReduceMean);
UNCANNY_REDUCTION_SIZES(ReduceProd);
UNCANNY_REDUCTION_SIZES(ReduceMax);
UNCANNY_REDUCTION_SIZES(ReduceMin);
UNCANNY_REDUCTION_SIZES(ReduceAny);
UNCANNY_REDUCTION_SIZES(ReduceAll);

// Room for the elements as sorted data, which on the 310P Concat really needs.
uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC& platform, uint32_t elemCount, uint32_t dataTypeSize);
uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC& platform, uint32_t elemCount, uint32_t dataTypeSize);

bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC& platform, int32_t inner, int32_t outter,
                          bool isReuseSource, bool isInitIndex, TopKMode mode, bool isLargest, uint32_t dataTypeSize,
                          uint32_t& maxValue, uint32_t& minValue);
// The form for the Ascend 950, which hosts choose at run time. It fails for RADIX_SELECT.
bool GetTopKMaxMinTmpSize(int32_t inner, int32_t outter, int32_t k, bool isReuseSource, bool isInitIndex, TopKMode mode,
                          bool isLargest, ge::DataType dataType, const TopKConfig& config, uint32_t& maxValue,
                          uint32_t& minValue);
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC& platform, int32_t inner, int32_t outter, int32_t k,
                    uint32_t dataTypeSize, bool isInitIndex, TopKMode mode, bool isLargest, tiling::TopkTiling& tiling);

UNCANNY_EACH_SIZE(AscendQuant, const ge::Shape& srcShape, uint32_t typeSize);
UNCANNY_EACH_SIZE(AscendDequant, const ge::Shape& srcShape, uint32_t typeSize);
UNCANNY_EACH_SIZE(AscendAntiQuant, const ge::Shape& srcShape, const ge::Shape& scaleShape, bool isTranspose,
                  ge::DataType inputDataType, ge::DataType outputDataType);

// The factor is 1, since callers divide by it, and there is no extra space.
void GetMeanTmpBufferFactorSize(uint32_t typeSize, uint32_t& maxLiveNodeCount, uint32_t& extraBuf);
void GetAscendQuantTmpBufferFactorSize(uint32_t& maxLiveNodeCount, uint32_t& extraBuf);
void GetAscendDequantTmpBufferFactorSize(const ge::Shape& srcShape, uint32_t& maxLiveNodeCount, uint32_t& extraBuf);
void GetAscendAntiQuantTmpBufferFactorSize(const ge::Shape& srcShape, const ge::Shape& scaleShape, bool isTranspose,
                                           ge::DataType inputDataType, ge::DataType outputDataType,
                                           uint32_t& maxLiveNodeCount, uint32_t& extraBuf);

}  // namespace AscendC
#pragma GCC visibility pop

#undef UNCANNY_BOTH_SIZES
#undef UNCANNY_EACH_SIZE
#undef UNCANNY_REDUCTION_SIZES
