#pragma once

#include "kernel_tiling/structure.h"

// clang-format off
#define UNCANNY_SOFTMAX_TILING(field)                                                                                  \
  field(uint32_t, srcM) field(uint32_t, srcK) field(uint32_t, srcSize) field(uint32_t, outMaxM)                        \
  field(uint32_t, outMaxK) field(uint32_t, outMaxSize) field(uint32_t, splitM) field(uint32_t, splitK)                 \
  field(uint32_t, splitSize) field(uint32_t, reduceM) field(uint32_t, reduceK) field(uint32_t, reduceSize)             \
  field(uint32_t, rangeM) field(uint32_t, tailM) field(uint32_t, tailSplitSize) field(uint32_t, tailReduceSize)

#define UNCANNY_NORM_ROUNDS(field)                                                                                     \
  field(uint32_t, inputXSize) field(uint32_t, meanVarSize) field(uint32_t, numberOfTmpBuf)                             \
  field(uint32_t, meanTmpTensorPos) field(uint32_t, meanTmpTensorSize) field(uint32_t, varianceTmpTensorPos)           \
  field(uint32_t, varianceTmpTensorSize) field(uint32_t, tmpBufSize) field(uint32_t, oneTmpSize)                       \
  field(uint32_t, firstTmpStartPos) field(uint32_t, secondTmpStartPos) field(uint32_t, thirdTmpStartPos)               \
  field(uint32_t, loopRound) field(uint32_t, inputRoundSize) field(uint32_t, inputTailSize)                            \
  field(uint32_t, inputTailPos) field(uint32_t, meanVarRoundSize) field(uint32_t, meanVarTailSize)                     \
  field(uint32_t, meanVarTailPos) field(uint32_t, bshCurLength) field(uint32_t, bsCurLength)

#define UNCANNY_NORM_SHAPE(field)                                                                                      \
  field(uint32_t, bLength) field(uint32_t, sLength) field(uint32_t, hLength) field(uint32_t, originalHLength)

#define UNCANNY_LAYER_NORM_TILING(field)                                                                               \
  UNCANNY_NORM_SHAPE(field) UNCANNY_NORM_ROUNDS(field) field(float, lastDimValueBack)

#define UNCANNY_LAYER_NORM_SEPARATE_TILING(field)                                                                      \
  field(uint32_t, aLength) field(uint32_t, rLength) UNCANNY_NORM_ROUNDS(field)

#define UNCANNY_GROUP_NORM_TILING(field)                                                                               \
  field(uint32_t, n) field(uint32_t, c) field(uint32_t, hw) field(uint32_t, g) field(uint32_t, d)                      \
  field(uint32_t, hwAlignSize) field(uint32_t, dhwAlignSize) UNCANNY_NORM_ROUNDS(field) field(float, factor)           \
  field(bool, smallShape)

#define UNCANNY_RMS_NORM_TILING(field)                                                                                 \
  UNCANNY_NORM_SHAPE(field) field(float, reciprocalOfHLength) field(uint32_t, mainBshLength)                           \
  field(uint32_t, mainBsLength) field(uint32_t, mainBsLengthAlign) field(uint32_t, loopRound)                          \
  field(uint32_t, inputTailPos) field(uint32_t, tailBshLength) field(uint32_t, tailBsLength)

#define UNCANNY_BATCH_NORM_TILING(field)                                                                               \
  field(uint32_t, originalBLength) field(uint32_t, meanVarSize) field(uint32_t, meanTmpTensorPos)                      \
  field(uint32_t, varianceTmpTensorPos) field(uint32_t, tmpBufSize) field(uint32_t, oneTmpSize)                        \
  field(uint32_t, firstTmpStartPos) field(uint32_t, secondTmpStartPos) field(uint32_t, thirdTmpStartPos)               \
  field(uint32_t, loopRound) field(uint32_t, inputTailSize) field(uint32_t, inputTailPos)                              \
  field(uint32_t, meanVarTailSize) field(uint32_t, meanVarTailPos) field(uint32_t, bshCurLength)                       \
  field(uint32_t, shCurLength) field(float, firstDimValueBack) field(uint32_t, castHalfRepStride)                      \
  field(uint32_t, shCurLengthBlockNum) field(uint32_t, castHalfOutRepStride)

#define UNCANNY_LAYER_NORM_GRAD_TILING(field)                                                                          \
  field(uint32_t, stackBufferSize) UNCANNY_NORM_SHAPE(field) field(uint32_t, oneCalSize) field(uint32_t, nohCalSize)   \
  field(uint32_t, loopNum) field(uint32_t, tailSize) field(uint32_t, nohTailSize) field(uint32_t, tmpTensorBSHPos)     \
  field(uint32_t, tmpTensorBSHSize) field(uint32_t, pdVarTensorPos) field(uint32_t, pdVarTensorSize)                   \
  field(uint32_t, pdMeanTensorPos) field(uint32_t, pdMeanTensorSize) field(uint32_t, x1TensorPos)                      \
  field(uint32_t, x1TensorSize) field(uint32_t, x2TensorPos) field(uint32_t, x2TensorSize)                             \
  field(uint32_t, x3TensorPos) field(uint32_t, x3TensorSize) field(uint32_t, tmpTensorPos)                             \
  field(uint32_t, tmpTensorSize) field(uint32_t, tmpTensor1Pos) field(uint32_t, tmpTensor1Size)                        \
  field(uint32_t, tmpTensor2Pos) field(uint32_t, tmpTensor2Size) field(uint32_t, lastDimValueBack)                     \
  field(uint32_t, lastDimValueBackMulTwo)

#define UNCANNY_LAYER_NORM_GRAD_BETA_TILING(field)                                                                     \
  field(uint32_t, stackBufferSize) UNCANNY_NORM_SHAPE(field) field(uint32_t, bshLength) field(uint32_t, bsLength)      \
  field(uint32_t, oneCalSize) field(uint32_t, numberOfTmpBuf) field(uint32_t, loopRound)                               \
  field(uint32_t, inputTailSize) field(uint32_t, inputTailPos) field(uint32_t, bsTailSize)                             \
  field(uint32_t, bshCurLength) field(uint32_t, bsCurLength) field(uint32_t, gammaTempTensorPos)                       \
  field(uint32_t, betaTempTensorPos) field(uint32_t, inputDyTmpTensorPos) field(uint32_t, resForGammaTmpTensorPos)     \
  field(uint32_t, reserved)
// clang-format on

UNCANNY_TILING_STRUCT(SoftMaxTiling, UNCANNY_SOFTMAX_TILING)
UNCANNY_TILING_STRUCT(LogSoftMaxTiling, UNCANNY_SOFTMAX_TILING)
UNCANNY_TILING_STRUCT(LayerNormTiling, UNCANNY_LAYER_NORM_TILING)
UNCANNY_TILING_STRUCT(DeepNormTiling, UNCANNY_LAYER_NORM_TILING)
UNCANNY_TILING_STRUCT(LayerNormSeparateTiling, UNCANNY_LAYER_NORM_SEPARATE_TILING)
UNCANNY_TILING_STRUCT(GroupNormTiling, UNCANNY_GROUP_NORM_TILING)
UNCANNY_TILING_STRUCT(RmsNormTiling, UNCANNY_RMS_NORM_TILING)
UNCANNY_TILING_STRUCT(BatchNormTiling, UNCANNY_BATCH_NORM_TILING)
UNCANNY_TILING_STRUCT(LayerNormGradTiling, UNCANNY_LAYER_NORM_GRAD_TILING)
UNCANNY_TILING_STRUCT(LayerNormGradBetaTiling, UNCANNY_LAYER_NORM_GRAD_BETA_TILING)

// Only the library and kernels need these. Host code may be C++11.
#if __cplusplus >= 201402L
namespace uncanny {
namespace tiling {

// How many rows of floats go in one round: all that fit, at least one, and whole eights if there are several rounds.
constexpr uint32_t rows_in_a_round(uint32_t rows, uint32_t length, uint32_t space_bytes) {
  const uint32_t fitting = length == 0 ? rows : space_bytes / 4 / length;
  if (fitting >= rows) return rows == 0 ? 1 : rows;
  return fitting >= 8 ? fitting / 8 * 8 : fitting == 0 ? 1 : fitting;
}

// For the host and for kernels. Each row has `copies` of each statistic.
template <typename Tiling>
constexpr Tiling split_softmax(uint32_t rows, uint32_t length, uint32_t copies, uint32_t space_bytes) {
  const uint32_t split = rows_in_a_round(rows, length, space_bytes);
  const uint32_t tail = rows % split;
  // clang-format off
  return {rows,  length, rows * length,
          rows,  copies, rows * copies,
          split, length, split * length,
          split, copies, split * copies,
          rows / split, tail, tail * length, tail * copies};
  // clang-format on
}

}  // namespace tiling
}  // namespace uncanny
#endif
