// Softmax over rows that come in parts, as attention needs it.
#pragma once

#include "ascendc/adv/rows/softmax.h"

namespace uncanny::adv::rowwise {

template <typename D, typename S>
UNCANNY_INLINE isa::Softmax continued(isa::Softmax call, bool updates, const AscendC::LocalTensor<D>& rescale,
                                      const AscendC::LocalTensor<S>& prior_sum,
                                      const AscendC::LocalTensor<S>& prior_max) {
  if (updates) {
    call.rescale = numbers(rescale, call.max.spread);
    call.prior_sum = numbers(prior_sum, call.max.spread);
    call.prior_max = numbers(prior_max, call.max.spread);
  }
  return call;
}

}  // namespace uncanny::adv::rowwise

namespace AscendC {

struct SoftMaxParams {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
  uint32_t loopCnt = 1;
  uint32_t splitMeanCnt = 8;
  float alpha = 0.9375F;
};

UNCANNY_INLINE constexpr tiling::SoftMaxTiling SoftMaxFlashV2TilingFunc(
    const SoftMaxShapeInfo& shape, uint32_t /*dataTypeSize1*/, uint32_t dataTypeSize2, uint32_t localWorkSpaceSize,
    bool /*isUpdate*/ = false, bool /*isBasicBlock*/ = false, bool /*isDataFormatNZ*/ = false,
    bool isFlashOutputBrc = false) {
  const uint32_t copies = isFlashOutputBrc ? 1 : dataTypeSize2 == 2 ? 16 : 8;
  return uncanny::tiling::split_softmax<tiling::SoftMaxTiling>(shape.srcM, shape.srcK, copies, localWorkSpaceSize);
}

// clang-format off
#define UNCANNY_FLASH_TENSORS                                                                                      \
  const LocalTensor<S>& sum, const LocalTensor<S>& max, const LocalTensor<D>& src, const LocalTensor<D>& expMax, \
  const LocalTensor<S>& inSum, const LocalTensor<S>& inMax

UNCANNY_ROW_CALL((typename T = void, bool isReuseSource = false, bool isBasicBlock = false, typename D, typename S),
    void SoftmaxFlash, (const LocalTensor<D>& dst, UNCANNY_FLASH_TENSORS),
    (const tiling::SoftMaxTiling& tiling, bool isUpdate = false, const SoftMaxShapeInfo& shape = {}),
  const auto tile = rowwise::softmax_tile(src, tiling, shape, false);
  const auto call = rowwise::softmax("SoftmaxFlash", rowwise::SoftmaxForm::probabilities, tile, scratch, dst, src);
  rowwise::run(rowwise::continued(rowwise::with_statistics<D>(call, sum, max), isUpdate, expMax, inSum, inMax));
)

#define UNCANNY_FLASH_V2(leading_tensors, own_maxima)                                                                  \
  UNCANNY_ROW_CALL((typename T = void, bool isUpdate = false, UNCANNY_SOFTMAX_OPTIONS, typename D, typename S),        \
      void SoftmaxFlashV2, (UNCANNY_UNWRAP leading_tensors, UNCANNY_FLASH_TENSORS),                                    \
      (const tiling::SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}),                                       \
    constexpr bool spread = config.mode == SoftmaxMode::SOFTMAX_NORMAL;                                                \
    const auto tile = rowwise::softmax_tile(src, tiling, shape, isDataFormatNZ, config);                               \
    auto call = rowwise::softmax("SoftmaxFlashV2", rowwise::SoftmaxForm::exponentials, tile, scratch, dst, src);       \
    call.own_max = own_maxima;                                                                                         \
    call = rowwise::with_statistics<D>(call, sum, max, spread);                                                        \
    rowwise::run(rowwise::continued(call, isUpdate, expMax, inSum, inMax));                                            \
  )

UNCANNY_FLASH_V2((const LocalTensor<D>& dst), uncanny::isa::Numbers{})
UNCANNY_FLASH_V2((const LocalTensor<D>& dst, const LocalTensor<S>& ownMax), rowwise::numbers(ownMax, spread))

// For scores from which `alpha` times the mean of each piece has been taken, so that they fit in half.
UNCANNY_ROW_CALL((typename T, typename U, bool isUpdate = false, UNCANNY_SOFTMAX_OPTIONS),
    UNCANNY_NOT_ON_310P void SoftmaxFlashV3,
    (const LocalTensor<T>& dst, const LocalTensor<U>& mean, const LocalTensor<U>& sum, const LocalTensor<U>& max,
     const LocalTensor<T>& src, const LocalTensor<T>& expMax, const LocalTensor<U>& inMean, const LocalTensor<U>& inSum,
     const LocalTensor<U>& inMax),
    (const tiling::SoftMaxTiling& tiling, const SoftMaxParams& params),
  UNCANNY_TAKES(the data of SoftmaxFlashV3, T, half);
  UNCANNY_TAKES(a statistic of SoftmaxFlashV3, U, float);
  static_assert(!isDataFormatNZ, "SoftmaxFlashV3 takes only the ND layout");
  uncanny::isa::require_field(params.splitMeanCnt, uncanny::isa::Softmax::kPieces, uncanny::isa::Softmax::kPieces,
                              "the splitMeanCnt of SoftmaxFlashV3 is {}; it must be 8");
  const SoftMaxShapeInfo shape{params.srcM, params.srcK, params.oriSrcM, params.oriSrcK};
  const auto tile = rowwise::softmax_tile(src, tiling, shape, false, config);
  auto call = rowwise::softmax("SoftmaxFlashV3", rowwise::SoftmaxForm::shifted, tile, scratch, dst, src);
  call.mean = rowwise::numbers(mean, true);
  if (isUpdate) call.prior_mean = rowwise::numbers(inMean, true);
  call.scale = params.alpha / (1 - params.alpha);
  call.step = params.loopCnt;
  rowwise::run(rowwise::continued(rowwise::with_statistics<T>(call, sum, max), isUpdate, expMax, inSum, inMax));
)
// clang-format on

}  // namespace AscendC

#undef UNCANNY_FLASH_TENSORS
#undef UNCANNY_FLASH_V2
