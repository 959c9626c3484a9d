// The fields that describe the shape and its rounds are filled in. Those that place a card's intermediate results in
// the temporary space stay 0.
#include <bit>

#include "tiling/rows.h"

namespace AscendC {
namespace {

using uncanny::tiling::report;
using uncanny::tiling::RowShape;
using uncanny::tiling::whole_blocks_of;

constexpr uint32_t kLeastWelfordBytes = 256;

// B * S rows of H elements, of which some may be padding.
struct Padded : RowShape {
  uint32_t batches = 0;
  uint32_t original_length = 0;

  static Padded of(const char* function, const ge::Shape& padded, const ge::Shape& original, uint32_t element_bytes) {
    const RowShape shape = RowShape::of(function, padded, element_bytes, 3);
    if (!shape.is_valid()) return {};
    if (original.GetDimNum() != 3 || original.GetDim(0) != padded.GetDim(0) || original.GetDim(1) != padded.GetDim(1) ||
        original.GetDim(2) <= 0 || original.GetDim(2) > shape.length) {
      report(function, "the shape {} is not {} with padding at the end of each row", padded.GetDims(),
             original.GetDims());
    } else if (shape.length != whole_blocks_of(shape.length, element_bytes)) {
      report(function, "the rows of the shape {} must be whole blocks of 32 bytes", padded.GetDims());
    } else {
      return {shape, static_cast<uint32_t>(padded.GetDim(0)), static_cast<uint32_t>(original.GetDim(2))};
    }
    return {};
  }

  static Padded of(const char* function, const ge::Shape& both, uint32_t element_bytes) {
    if (both.GetDimNum() != 4) return of(function, both, both, element_bytes);
    const auto with_length = [&](size_t axis) {
      return ge::Shape({both.GetDim(0), both.GetDim(1), both.GetDim(axis)});
    };
    return of(function, with_length(2), with_length(3), element_bytes);
  }

  // Clears the tiling, and gives it this shape if the space is enough.
  template <typename Tiling>
  bool begin(const char* function, uint32_t space, Tiling& result) const {
    result = {};
    if (!fits(function, space)) return false;
    result.bLength = batches;
    result.sLength = rows / batches;
    result.hLength = length;
    result.originalHLength = original_length;
    return true;
  }
};

struct Rounds {
  Rounds(RowShape shape, uint32_t space)
      : rows(uncanny::tiling::rows_in_a_round(shape.rows, shape.length, space)),
        count(shape.rows / rows),
        tail_rows(shape.rows % rows) {}

  uint32_t rows, count, tail_rows;
};

template <typename Tiling>
void describe_rounds(RowShape shape, uint32_t space, Tiling& result) {
  const Rounds rounds(shape, space);
  result.inputXSize = shape.rows * shape.length;
  result.meanVarSize = shape.rows;
  result.numberOfTmpBuf = 1;
  result.tmpBufSize = space / sizeof(float);
  result.oneTmpSize = result.inputRoundSize = result.bshCurLength = rounds.rows * shape.length;
  result.meanVarRoundSize = result.bsCurLength = rounds.rows;
  result.loopRound = rounds.count;
  result.inputTailSize = rounds.tail_rows * shape.length;
  result.inputTailPos = result.inputXSize - result.inputTailSize;
  result.meanVarTailSize = rounds.tail_rows;
  result.meanVarTailPos = shape.rows - rounds.tail_rows;
}

template <typename Tiling>
bool split_layer(const char* function, const Padded& shape, uint32_t space, Tiling& result) {
  if (!shape.begin(function, space, result)) return false;
  describe_rounds(shape, space, result);
  result.lastDimValueBack = 1.0F / shape.original_length;
  return true;
}

// For the gradients, the manual counts the space in elements, so that reading must be enough too.
uint32_t as_bytes_or_elements(RowShape shape, uint32_t space) {
  return space >= shape.length ? std::max(space, shape.least_space()) : space;
}

// Each of the S * H columns is a row here, of the original B elements.
RowShape batch_columns(const char* function, const ge::Shape& padded, const ge::Shape& original,
                       uint32_t element_bytes) {
  if (!RowShape::of(function, padded, element_bytes, 3).is_valid()) return {};
  if (!RowShape::of(function, original, element_bytes, 3).is_valid()) return {};
  const auto columns = static_cast<uint32_t>(padded.GetDim(1) * padded.GetDim(2));
  if (original.GetDim(0) > padded.GetDim(0)) {
    report(function, "the original shape {} exceeds the padded shape {}", original.GetDims(), padded.GetDims());
  } else if (columns != whole_blocks_of(columns, element_bytes)) {
    report(function, "S * H of the shape {} must be whole blocks of 32 bytes", padded.GetDims());
  } else {
    return {columns, static_cast<uint32_t>(original.GetDim(0))};
  }
  return {};
}

// Each group is a row here, with its padding.
RowShape groups(const char* function, const ge::Shape& shape, uint32_t element_bytes, uint32_t count) {
  if (!RowShape::of(function, shape, element_bytes, 4).is_valid()) return {};
  const auto channels = static_cast<uint32_t>(shape.GetDim(1));
  if (count == 0 || channels % count != 0) {
    report(function, "{} channels do not make {} equal groups", channels, count);
    return {};
  }
  const int64_t plane = whole_blocks_of(shape.GetDim(2) * shape.GetDim(3), element_bytes);
  return RowShape::of(function, ge::Shape({shape.GetDim(0) * count, channels / count * plane}), element_bytes);
}

}  // namespace

void GetLayerNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool /*isReuseSource*/, uint32_t& maxValue,
                               uint32_t& minValue) {
  Padded::of(__func__, srcShape, typeSize).give_space(maxValue, minValue);
}

void GetLayerNormNDTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                              bool /*isReuseSource*/, tiling::LayerNormTiling& result) {
  split_layer(__func__, Padded::of(__func__, srcShape, typeSize), stackBufferSize, result);
}

void GetLayerNormNDTillingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                               bool isReuseSource, tiling::LayerNormTiling& result) {
  GetLayerNormNDTilingInfo(srcShape, stackBufferSize, typeSize, isReuseSource, result);
}

void GetLayerNormGradMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool /*isReuseSource*/,
                                   uint32_t& maxValue, uint32_t& minValue) {
  Padded::of(__func__, srcShape, typeSize).give_space(maxValue, minValue);
}

void GetLayerNormGradNDTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                                  bool /*isReuseSource*/, tiling::LayerNormGradTiling& result) {
  const Padded shape = Padded::of(__func__, srcShape, typeSize);
  if (!shape.begin(__func__, as_bytes_or_elements(shape, stackBufferSize), result)) return;
  const Rounds rounds(shape, stackBufferSize);
  result.stackBufferSize = stackBufferSize;
  result.oneCalSize = rounds.rows * shape.length;
  result.nohCalSize = rounds.rows;
  result.loopNum = rounds.count;
  result.tailSize = rounds.tail_rows * shape.length;
  result.nohTailSize = rounds.tail_rows;
  result.lastDimValueBack = std::bit_cast<uint32_t>(1.0F / shape.original_length);
  result.lastDimValueBackMulTwo = std::bit_cast<uint32_t>(2.0F / shape.original_length);
}

void GetLayerNormGradBetaMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool /*isReuseSource*/,
                                       uint32_t& maxValue, uint32_t& minValue) {
  Padded::of(__func__, srcShape, typeSize).give_space(maxValue, minValue);
}

void GetLayerNormGradBetaNDTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                                      bool /*isReuseSource*/, tiling::LayerNormGradBetaTiling& result) {
  const Padded shape = Padded::of(__func__, srcShape, typeSize);
  if (!shape.begin(__func__, as_bytes_or_elements(shape, stackBufferSize), result)) return;
  const Rounds rounds(shape, stackBufferSize);
  result.stackBufferSize = stackBufferSize;
  result.bshLength = shape.rows * shape.length;
  result.bsLength = shape.rows;
  result.oneCalSize = result.bshCurLength = rounds.rows * shape.length;
  result.bsCurLength = rounds.rows;
  result.numberOfTmpBuf = 1;
  result.loopRound = rounds.count;
  result.inputTailSize = rounds.tail_rows * shape.length;
  result.inputTailPos = result.bshLength - result.inputTailSize;
  result.bsTailSize = rounds.tail_rows;
}

void GetLayerNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool /*isReuseSource*/,
                               bool /*isComputeRstd*/, bool /*isOnlyOutput*/, uint32_t& maxValue, uint32_t& minValue) {
  RowShape::of(__func__, srcShape, typeSize, 2).give_space(maxValue, minValue);
}

void GetLayerNormNDTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                              bool /*isReuseSource*/, bool /*isComputeRstd*/, tiling::LayerNormSeparateTiling& result) {
  const RowShape shape = RowShape::of(__func__, srcShape, typeSize, 2);
  result = {};
  if (!shape.fits(__func__, stackBufferSize)) return;
  result.aLength = shape.rows;
  result.rLength = shape.length;
  describe_rounds(shape, stackBufferSize, result);
}

void GetNormalizeMaxMinTmpSize(const ge::Shape& srcShape, uint32_t /*typeSizeU*/, uint32_t typeSizeT,
                               bool /*isReuseSource*/, bool /*isComputeRstd*/, bool /*isOnlyOutput*/,
                               uint32_t& maxValue, uint32_t& minValue) {
  RowShape::of(__func__, srcShape, typeSizeT, 2).give_space(maxValue, minValue);
}

bool GetRmsNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue, uint32_t& minValue,
                             bool /*isBasicBlock*/) {
  return RowShape::of(__func__, srcShape, typeSize, 3).give_space(maxValue, minValue);
}

bool GetRmsNormTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape, uint32_t stackBufferSize,
                          uint32_t typeSize, tiling::RmsNormTiling& result, bool /*isBasicBlock*/) {
  const Padded shape = Padded::of(__func__, srcShape, originSrcShape, typeSize);
  if (!shape.begin(__func__, stackBufferSize, result)) return false;
  const Rounds rounds(shape, stackBufferSize);
  result.reciprocalOfHLength = 1.0F / shape.original_length;
  result.mainBshLength = rounds.rows * shape.length;
  result.mainBsLength = rounds.rows;
  result.mainBsLengthAlign = whole_blocks_of(rounds.rows, sizeof(float));
  result.loopRound = rounds.count;
  result.inputTailPos = rounds.count * result.mainBshLength;
  result.tailBshLength = rounds.tail_rows * shape.length;
  result.tailBsLength = rounds.tail_rows;
  return true;
}

bool GetDeepNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool /*isReuseSource*/,
                              bool /*isBasicBlock*/, uint32_t& maxValue, uint32_t& minValue) {
  return RowShape::of(__func__, srcShape, typeSize, 3).give_space(maxValue, minValue);
}

bool GetDeepNormTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape, uint32_t stackBufferSize,
                           uint32_t typeSize, bool /*isReuseSource*/, bool /*isBasicBlock*/,
                           tiling::DeepNormTiling& result) {
  return split_layer(__func__, Padded::of(__func__, srcShape, originSrcShape, typeSize), stackBufferSize, result);
}

bool GetBatchNormMaxMinTmpSize(const ge::Shape& srcShape, const ge::Shape& originSrcShape, uint32_t typeSize,
                               bool /*isReuseSource*/, uint32_t& maxValue, uint32_t& minValue, bool /*isBasicBlock*/) {
  return batch_columns(__func__, srcShape, originSrcShape, typeSize).give_space(maxValue, minValue);
}

bool GetBatchNormNDTilingInfo(const ge::Shape& srcShape, const ge::Shape& originSrcShape, uint32_t stackBufferSize,
                              uint32_t typeSize, bool /*isReuseSource*/, tiling::BatchNormTiling& result,
                              bool /*isBasicBlock*/) {
  const RowShape shape = batch_columns(__func__, srcShape, originSrcShape, typeSize);
  result = {};
  if (!shape.fits(__func__, stackBufferSize)) return false;
  const Rounds rounds(shape, stackBufferSize);
  result.originalBLength = shape.length;
  result.meanVarSize = shape.rows;
  result.tmpBufSize = stackBufferSize / sizeof(float);
  result.oneTmpSize = result.bshCurLength = rounds.rows * shape.length;
  result.shCurLength = rounds.rows;
  result.loopRound = rounds.count;
  result.inputTailSize = rounds.tail_rows * shape.length;
  result.meanVarTailSize = rounds.tail_rows;
  result.inputTailPos = result.meanVarTailPos = shape.rows - rounds.tail_rows;
  result.firstDimValueBack = 1.0F / shape.length;
  return true;
}

void GetGroupNormMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool /*isReuseSource*/, uint32_t groupNum,
                               uint32_t& maxValue, uint32_t& minValue) {
  groups(__func__, srcShape, typeSize, groupNum).give_space(maxValue, minValue);
}

void GetGroupNormNDTilingInfo(const ge::Shape& srcShape, uint32_t stackBufferSize, uint32_t typeSize,
                              bool /*isReuseSource*/, uint32_t groupNum, tiling::GroupNormTiling& result) {
  const RowShape shape = groups(__func__, srcShape, typeSize, groupNum);
  result = {};
  if (!shape.fits(__func__, stackBufferSize)) return;
  result.n = srcShape.GetDim(0);
  result.c = srcShape.GetDim(1);
  result.hw = srcShape.GetDim(2) * srcShape.GetDim(3);
  result.g = groupNum;
  result.d = result.c / groupNum;
  result.hwAlignSize = shape.length / result.d;
  result.dhwAlignSize = shape.length;
  result.factor = 1.0F / (result.d * result.hw);
  describe_rounds(shape, stackBufferSize, result);
}

void GetWelfordUpdateMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSizeT, uint32_t /*typeSizeU*/,
                                   bool /*isReuseSource*/, bool /*isInplace*/, uint32_t& maxValue, uint32_t& minValue) {
  RowShape::of(__func__, srcShape, typeSizeT, 2).give_space(maxValue, minValue);
  minValue = std::min(minValue, kLeastWelfordBytes);
}

void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool /*isReuseSource*/,
                                     uint32_t& maxValue, uint32_t& minValue) {
  RowShape::of(__func__, srcShape, typeSize).give_space(maxValue, minValue);
}

}  // namespace AscendC
