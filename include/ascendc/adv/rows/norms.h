// LayerNorm and its kin. Their statistics are one number after another, not spread over blocks.
#pragma once

#include "ascendc/adv/rows/call.h"
#include "kernel_tiling/reduce_pattern.h"

namespace AscendC {

struct LayerNormConfig {
  bool isNoBeta = false;
  bool isNoGamma = false;
  bool isOnlyOutput = false;
  bool isOutputRstd = true;  // or else the variance
};

inline constexpr LayerNormConfig LNCFG_NORM;

struct NormalizeConfig {
  ReducePattern reducePattern = ReducePattern::AR;
  int32_t aLength = -1;
  bool isNoBeta = false;
  bool isNoGamma = false;
  bool isOnlyOutput = false;
};

inline constexpr NormalizeConfig NLCFG_NORM;
inline constexpr NormalizeConfig NLCFG_NOBETA{ReducePattern::AR, -1, true, false};
inline constexpr NormalizeConfig NLCFG_NOGAMMA{ReducePattern::AR, -1, false, true};
inline constexpr NormalizeConfig NLCFG_NOOPT{ReducePattern::AR, -1, true, true};

struct LayerNormPara {
  uint32_t aLength;
  uint32_t rLength;
  uint32_t rLengthWithPadding;
};

struct NormalizePara {
  uint32_t aLength;
  uint32_t rLength;
  uint32_t rLengthWithPadding;
};

struct LayerNormGradShapeInfo {
  DataFormat dataFormat = DataFormat::ND;
};

}  // namespace AscendC

namespace uncanny::adv::rowwise {

using NormForm = isa::Norm::Form;

// A product that would wrap is left too large, for the instruction to refuse.
template <typename T>
UNCANNY_INLINE isa::Tile norm_tile(uint64_t rows, uint32_t length, uint32_t padded_length) {
  UNCANNY_TAKES(a norm, T, half, float);
  const uint32_t count = rows >> 32 == 0 ? static_cast<uint32_t>(rows) : ~0U;
  return {isa::type_of<T>, false, count, length, count, padded_length};
}

template <typename T, typename Tiling>
UNCANNY_INLINE isa::Tile norm_tile(const Tiling& tiling) {
  return norm_tile<T>(uint64_t{tiling.bLength} * tiling.sLength, tiling.originalHLength, tiling.hLength);
}

template <typename T>
UNCANNY_INLINE isa::Norm norm(const char* name, NormForm form, const isa::Tile& tile, const Scratch& scratch,
                              const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, float epsilon) {
  return {name, form, tile, scratch.operand(), dst.operand(), src.operand(), epsilon};
}

UNCANNY_INLINE void run(const isa::Norm& call) { uncanny_aiv_norm(&call); }

template <typename T>
UNCANNY_INLINE void run(isa::Norm call, const AscendC::LocalTensor<T>& mean, const AscendC::LocalTensor<T>& variance,
                        const AscendC::LocalTensor<T>& gamma, const AscendC::LocalTensor<T>& beta) {
  call.mean = numbers(mean);
  call.variance = numbers(variance);
  call.gamma = numbers(gamma);
  call.beta = numbers(beta);
  run(call);
}

// The forms that take a shape {A, R} and a configuration.
template <typename T, typename U, typename Para, typename Config>
UNCANNY_INLINE isa::Norm configured_norm(const char* name, NormForm form, const Para& para, const Config& config,
                                         const Scratch& scratch, const AscendC::LocalTensor<T>& dst,
                                         const AscendC::LocalTensor<T>& src, const AscendC::LocalTensor<U>& gamma,
                                         const AscendC::LocalTensor<U>& beta, float epsilon) {
  static_assert(sizeof(U) >= sizeof(T), "gamma and beta must be at least as precise as the data");
  isa::Norm call =
      norm(name, form, norm_tile<T>(para.aLength, para.rLength, para.rLengthWithPadding), scratch, dst, src, epsilon);
  if (!config.isNoGamma) call.gamma = numbers(gamma);
  if (!config.isNoBeta) call.beta = numbers(beta);
  return call;
}

}  // namespace uncanny::adv::rowwise

namespace AscendC {

// clang-format off
#define UNCANNY_NORM_TENSORS                                                                                  \
  (const LocalTensor<T>& dst, const LocalTensor<T>& mean, const LocalTensor<T>& variance, const LocalTensor<T>& src, \
   const LocalTensor<T>& gamma, const LocalTensor<T>& beta)

UNCANNY_ROW_CALL((typename T, bool isReuseSource = false), void LayerNorm, UNCANNY_NORM_TENSORS,
    (const T epsilon, const tiling::LayerNormTiling& tiling),
  const auto tile = rowwise::norm_tile<T>(tiling);
  const auto call = rowwise::norm("LayerNorm", rowwise::NormForm::layer, tile, scratch, dst, src, epsilon);
  rowwise::run(call, mean, variance, gamma, beta);
)

UNCANNY_ROW_CALL((typename U, typename T, bool isReuseSource = false, const LayerNormConfig& config = LNCFG_NORM),
    void LayerNorm,
    (const LocalTensor<T>& dst, const LocalTensor<float>& mean, const LocalTensor<float>& rstd,
     const LocalTensor<T>& src, const LocalTensor<U>& gamma, const LocalTensor<U>& beta, float epsilon),
    (const LayerNormPara& para, const tiling::LayerNormSeparateTiling& /*tiling*/),
  auto call = rowwise::configured_norm("LayerNorm", rowwise::NormForm::layer, para, config, scratch, dst, src, gamma,
                                       beta, epsilon);
  if (!config.isOnlyOutput) {
    call.mean = rowwise::numbers(mean);
    (config.isOutputRstd ? call.rstd : call.variance) = rowwise::numbers(rstd);
  }
  rowwise::run(call);
)

UNCANNY_ROW_CALL((typename U, typename T, bool isReuseSource = false, const NormalizeConfig& config = NLCFG_NORM),
    void Normalize,
    (const LocalTensor<T>& dst, const LocalTensor<float>& rstd, const LocalTensor<float>& mean,
     const LocalTensor<float>& variance, const LocalTensor<T>& src, const LocalTensor<U>& gamma,
     const LocalTensor<U>& beta),
    (float epsilon, const NormalizePara& para),
  static_assert(config.reducePattern == ReducePattern::AR, "Normalize takes only ReducePattern::AR");
  auto call = rowwise::configured_norm("Normalize", rowwise::NormForm::given, para, config, scratch, dst, src, gamma,
                                       beta, epsilon);
  call.mean = rowwise::numbers(mean);
  call.variance = rowwise::numbers(variance);
  if (!config.isOnlyOutput) call.rstd = rowwise::numbers(rstd);
  rowwise::run(call);
)

UNCANNY_ROW_CALL((typename T, bool isBasicBlock = false), void RmsNorm,
    (const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma),
    (const T epsilon, const tiling::RmsNormTiling& tiling),
  const auto tile = rowwise::norm_tile<T>(tiling);
  auto call = rowwise::norm("RmsNorm", rowwise::NormForm::rms, tile, scratch, dst, src, epsilon);
  call.gamma = rowwise::numbers(gamma);
  rowwise::run(call);
)

// Here beta comes before gamma.
UNCANNY_ROW_CALL((typename T, bool isReuseSrc = false, bool isBasicBlock = false), void DeepNorm,
    (const LocalTensor<T>& dst, const LocalTensor<T>& mean, const LocalTensor<T>& variance, const LocalTensor<T>& src,
     const LocalTensor<T>& gx, const LocalTensor<T>& beta, const LocalTensor<T>& gamma),
    (const T alpha, const T epsilon, const tiling::DeepNormTiling& tiling),
  const auto tile = rowwise::norm_tile<T>(tiling);
  auto call = rowwise::norm("DeepNorm", rowwise::NormForm::residual, tile, scratch, dst, src, epsilon);
  call.other = gx.operand();
  call.alpha = alpha;
  rowwise::run(call, mean, variance, gamma, beta);
)

// Gamma and beta have a number for each member of the batch.
UNCANNY_ROW_CALL((typename T, bool isReuseSource = false, bool isBasicBlock = false), void BatchNorm,
    UNCANNY_NORM_TENSORS, (const T epsilon, const tiling::BatchNormTiling& tiling),
  const auto tile = rowwise::norm_tile<T>(tiling.originalBLength, tiling.meanVarSize, tiling.meanVarSize);
  const auto call = rowwise::norm("BatchNorm", rowwise::NormForm::batch, tile, scratch, dst, src, epsilon);
  rowwise::run(call, mean, variance, gamma, beta);
)

UNCANNY_ROW_CALL((typename T, bool isReuseSource = false), UNCANNY_NOT_ON_310P void GroupNorm, UNCANNY_NORM_TENSORS,
    (const T epsilon, const tiling::GroupNormTiling& tiling),
  const auto tile = rowwise::norm_tile<T>(uint64_t{tiling.n} * tiling.c, tiling.hw, tiling.hwAlignSize);
  auto call = rowwise::norm("GroupNorm", rowwise::NormForm::group, tile, scratch, dst, src, epsilon);
  call.group_rows = tiling.d;
  call.channels = tiling.c;
  rowwise::run(call, mean, variance, gamma, beta);
)

UNCANNY_ROW_CALL((typename T, bool isReuseSource = false), void LayerNormGrad,
    (const LocalTensor<T>& dx, const LocalTensor<T>& resForGamma, const LocalTensor<T>& dy, const LocalTensor<T>& src,
     const LocalTensor<T>& variance, const LocalTensor<T>& mean, const LocalTensor<T>& gamma),
    (const T epsilon, const tiling::LayerNormGradTiling& tiling, const LayerNormGradShapeInfo& shape = {}),
  uncanny::isa::require_field(static_cast<int64_t>(shape.dataFormat), 0, 0,
                              "the dataFormat of LayerNormGrad is {}; it must be ND");
  const auto tile = rowwise::norm_tile<T>(tiling);
  auto call = rowwise::norm("LayerNormGrad", rowwise::NormForm::gradient, tile, scratch, dx, src, epsilon);
  call.other = dy.operand();
  call.normalized = resForGamma.operand();
  call.mean = rowwise::numbers(mean);
  call.variance = rowwise::numbers(variance);
  call.gamma = rowwise::numbers(gamma);
  rowwise::run(call);
)

UNCANNY_ROW_CALL((typename T, bool isReuseSource = false), void LayerNormGradBeta,
    (const LocalTensor<T>& dGamma, const LocalTensor<T>& dBeta, const LocalTensor<T>& resForGamma,
     const LocalTensor<T>& dy),
    (const tiling::LayerNormGradBetaTiling& tiling),
  const auto tile = rowwise::norm_tile<T>(tiling);
  constexpr auto form = rowwise::NormForm::weight_gradients;
  auto call = rowwise::norm("LayerNormGradBeta", form, tile, scratch, {}, resForGamma, 0);
  call.other = dy.operand();
  call.gamma = rowwise::numbers(dGamma);
  call.beta = rowwise::numbers(dBeta);
  rowwise::run(call);
)
// clang-format on

}  // namespace AscendC

#undef UNCANNY_NORM_TENSORS
