// The temporary space of the math functions and activations, in bytes. The manual gives no figures and the model uses
// none, so these are nominal: at least a repeat, and at most the size of the source in whole repeats.
#pragma once

#include <cstdint>

#include "graph/tensor.h"
#include "tiling/platform/platform_ascendc.h"

// The names whose Get<name>MaxMinTmpSize and Get<name>TmpBufferFactorSize have the usual parameters.
// clang-format off
#define UNCANNY_FOR_MATH_NAMES(apply) \
  apply(Sin) apply(Cos) apply(Tan) apply(Asin) apply(Acos) apply(Atan) \
  apply(Sinh) apply(Cosh) apply(Tanh) apply(Asinh) apply(Acosh) apply(Atanh) \
  apply(Erf) apply(Erfc) apply(Lgamma) apply(Digamma) apply(Log) apply(Log2) apply(Log10) \
  apply(Floor) apply(Ceil) apply(Trunc) apply(Frac) apply(Sign) apply(Fmod) apply(Xor) apply(Axpy) apply(Clamp) \
  apply(Sigmoid) apply(GeGLU) apply(ReGlu)
// clang-format on

#pragma GCC visibility push(default)
namespace AscendC {

#define UNCANNY_DECLARE_SIZES(name)                                                                                   \
  void Get##name##MaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource, uint32_t& maxValue, \
                                uint32_t& minValue);                                                                  \
  void Get##name##TmpBufferFactorSize(uint32_t typeSize, uint32_t& maxLiveNodeCount, uint32_t& extraBuf);
UNCANNY_FOR_MATH_NAMES(UNCANNY_DECLARE_SIZES)
#undef UNCANNY_DECLARE_SIZES

bool GetExpMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource, uint32_t& maxValue,
                         uint32_t& minValue);
void GetExpTmpBufferFactorSize(uint32_t typeSize, uint32_t& maxLiveNodeCount, uint32_t& extraBuf);

void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC& platform, const ge::Shape& srcShape,
                           uint32_t typeSize, bool isReuseSource, uint32_t& maxValue, uint32_t& minValue);
void GetRoundTmpBufferFactorSize(const platform_ascendc::PlatformAscendC& platform, uint32_t typeSize,
                                 uint32_t& maxLiveNodeCount, uint32_t& extraBuf);

// A scalar operand has a shape of one element.
void GetPowerMaxMinTmpSize(const ge::Shape& srcShape1, const ge::Shape& srcShape2, bool typeIsInt, uint32_t typeSize,
                           bool isReuseSource, uint32_t& maxValue, uint32_t& minValue);
void GetPowerTmpBufferFactorSize(bool baseIsTensor, bool expIsTensor, bool typeIsInt, uint32_t typeSize,
                                 uint32_t& maxLiveNodeCount, uint32_t& extraBuf);

// Also for FasterGelu and FasterGeluV2.
uint32_t GetGeluMaxTmpSize(const ge::Shape& srcShape, uint32_t typeSize);
uint32_t GetGeluMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize);
void GetGeluMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue, uint32_t& minValue);

void GetSwiGLUMaxMinTmpSize(const ge::Shape& srcShape, uint32_t typeSize, uint32_t& maxValue, uint32_t& minValue,
                            bool isReuseSource);
void GetSwiGLUTmpBufferFactorSize(uint32_t typeSize, uint32_t& maxLiveNodeCount, uint32_t& extraBuf);

void GetSiluTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource, uint32_t& maxValue,
                    uint32_t& minValue);
void GetSwishTmpSize(const ge::Shape& srcShape, uint32_t typeSize, bool isReuseSource, uint32_t& maxValue,
                     uint32_t& minValue);

}  // namespace AscendC
#pragma GCC visibility pop
