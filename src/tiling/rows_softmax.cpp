#include "tiling/rows.h"

namespace AscendC {
namespace {

using uncanny::tiling::RowShape;

RowShape shape_of(const char* function, const ge::Shape& shape, uint32_t data_bytes, uint32_t statistic_bytes) {
  if (!RowShape::of(function, shape, data_bytes).is_valid()) return {};
  return RowShape::of(function, shape, statistic_bytes);
}

template <typename Tiling>
void split(const char* function, RowShape shape, uint32_t statistic_bytes, uint32_t space, Tiling& result,
           bool spread = true) {
  result = {};
  if (!shape.fits(function, space)) return;
  result = uncanny::tiling::split_softmax<Tiling>(shape.rows, shape.length, spread ? 32 / statistic_bytes : 1, space);
}

}  // namespace

uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool /*isReuseSource*/) {
  return RowShape::of(__func__, srcShape, dataTypeSize).most_space();
}

uint32_t GetSoftMaxMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool /*isReuseSource*/) {
  return RowShape::of(__func__, srcShape, dataTypeSize).least_space();
}

void SoftMaxTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize, uint32_t localWorkSpaceSize,
                       tiling::SoftMaxTiling& result) {
  split(__func__, RowShape::of(__func__, srcShape, dataTypeSize), dataTypeSize, localWorkSpaceSize, result);
}

bool IsBasicBlockInSoftMax(const tiling::SoftMaxTiling& softmaxTiling, uint32_t /*dataTypeSize*/) {
  return softmaxTiling.srcSize != 0 && softmaxTiling.srcK % 64 == 0 && softmaxTiling.srcK < 2048 &&
         softmaxTiling.splitM % 8 == 0 && softmaxTiling.tailM == 0;
}

uint32_t GetSoftMaxFlashMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool /*isUpdate*/,
                                   bool /*isReuseSource*/) {
  return RowShape::of(__func__, srcShape, dataTypeSize).most_space();
}

uint32_t GetSoftMaxFlashMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool /*isUpdate*/,
                                   bool /*isReuseSource*/) {
  return RowShape::of(__func__, srcShape, dataTypeSize).least_space();
}

void SoftMaxFlashTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize, uint32_t localWorkSpaceSize,
                            tiling::SoftMaxTiling& result, bool /*isUpdate*/) {
  split(__func__, RowShape::of(__func__, srcShape, dataTypeSize), dataTypeSize, localWorkSpaceSize, result);
}

uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize1, uint32_t dataTypeSize2,
                                     bool /*isUpdate*/, bool /*isBasicBlock*/, bool /*isFlashOutputBrc*/) {
  return shape_of(__func__, srcShape, dataTypeSize1, dataTypeSize2).most_space();
}

uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize1, uint32_t dataTypeSize2,
                                     bool /*isUpdate*/, bool /*isBasicBlock*/, bool /*isFlashOutputBrc*/) {
  return shape_of(__func__, srcShape, dataTypeSize1, dataTypeSize2).least_space();
}

void SoftMaxFlashV2TilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize1, uint32_t dataTypeSize2,
                              uint32_t localWorkSpaceSize, tiling::SoftMaxTiling& result, bool /*isUpdate*/,
                              bool /*isBasicBlock*/, bool isFlashOutputBrc) {
  // Despite its name, the flag asks for statistics that are not spread.
  split(__func__, shape_of(__func__, srcShape, dataTypeSize1, dataTypeSize2), dataTypeSize2, localWorkSpaceSize, result,
        !isFlashOutputBrc);
}

void GetSoftMaxFlashV3MaxMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize1, uint32_t dataTypeSize2,
                                    uint32_t& maxValue, uint32_t& minValue, bool /*isUpdate*/, bool /*isBasicBlock*/) {
  shape_of(__func__, srcShape, dataTypeSize1, dataTypeSize2).give_space(maxValue, minValue);
}

void SoftMaxFlashV3TilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize1, uint32_t dataTypeSize2,
                              uint32_t localWorkSpaceSize, tiling::SoftMaxTiling& result, bool /*isUpdate*/,
                              bool /*isBasicBlock*/) {
  split(__func__, shape_of(__func__, srcShape, dataTypeSize1, dataTypeSize2), dataTypeSize2, localWorkSpaceSize,
        result);
}

uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool /*isFront*/,
                                  bool /*isReuseSource*/) {
  return RowShape::of(__func__, srcShape, dataTypeSize).most_space();
}

uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool /*isFront*/,
                                  bool /*isReuseSource*/) {
  return RowShape::of(__func__, srcShape, dataTypeSize).least_space();
}

void SoftMaxGradTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize, uint32_t localWorkSpaceSize,
                           tiling::SoftMaxTiling& result, bool /*isFront*/) {
  split(__func__, RowShape::of(__func__, srcShape, dataTypeSize), dataTypeSize, localWorkSpaceSize, result);
}

uint32_t GetLogSoftMaxMaxTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool /*isReuseSource*/) {
  return RowShape::of(__func__, srcShape, dataTypeSize).most_space();
}

uint32_t GetLogSoftMaxMinTmpSize(const ge::Shape& srcShape, uint32_t dataTypeSize, bool /*isReuseSource*/) {
  return RowShape::of(__func__, srcShape, dataTypeSize).least_space();
}

void LogSoftMaxTilingFunc(const ge::Shape& srcShape, uint32_t dataTypeSize, uint32_t localWorkSpaceSize,
                          tiling::LogSoftMaxTiling& result) {
  split(__func__, RowShape::of(__func__, srcShape, dataTypeSize), dataTypeSize, localWorkSpaceSize, result);
}

}  // namespace AscendC
