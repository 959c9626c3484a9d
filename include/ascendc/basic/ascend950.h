// Names that only the Ascend 950 has a use for. Source that is shared between chips may mention them.
#pragma once

#include "ascendc/isa/types.h"

// A tensor may hold these, but nothing converts them or computes with them.
#define UNCANNY_950_NUMBER(name)                                                          \
  struct name {                                                                           \
    name() = default;                                                                     \
    UNCANNY_ONLY_ON_950 name(float value);      /* NOLINT(google-explicit-constructor) */ \
    UNCANNY_ONLY_ON_950 operator float() const; /* NOLINT(google-explicit-constructor) */ \
    uint8_t bits;                                                                         \
  };

UNCANNY_950_NUMBER(fp8_e4m3fn_t)
UNCANNY_950_NUMBER(fp8_e5m2_t)
UNCANNY_950_NUMBER(fp8_e8m0_t)
UNCANNY_950_NUMBER(hifloat8_t)
UNCANNY_950_NUMBER(fp4x2_e1m2_t)
UNCANNY_950_NUMBER(fp4x2_e2m1_t)
#undef UNCANNY_950_NUMBER

namespace AscendC {

using ::fp4x2_e1m2_t, ::fp4x2_e2m1_t, ::fp8_e4m3fn_t, ::fp8_e5m2_t, ::fp8_e8m0_t, ::hifloat8_t;

inline constexpr uint32_t VECTOR_REG_WIDTH = 256;

enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };
enum class SpecialPurposeReg : uint8_t { AR };

struct LoopModeParams {
  uint32_t loop1Size = 0;
  uint32_t loop2Size = 0;
  uint64_t loop1SrcStride = 0;
  uint64_t loop1DstStride = 0;
  uint64_t loop2SrcStride = 0;
  uint64_t loop2DstStride = 0;
};

UNCANNY_ONLY_ON_950 void SetLoopModePara(const LoopModeParams& params, DataCopyMVType direction);
UNCANNY_ONLY_ON_950 void ResetLoopModePara(DataCopyMVType direction);
UNCANNY_ONLY_ON_950 uint32_t GetVecLen();

template <SpecialPurposeReg which>
UNCANNY_ONLY_ON_950 int64_t GetSpr();

template <typename T>
UNCANNY_ONLY_ON_950 void GetUintDivMagicAndShift(T& magic, T& shift, T divisor);

template <typename T, PaddingMode mode, typename... Arguments>
UNCANNY_ONLY_ON_950 void DataCopyPad(const Arguments&... arguments);

}  // namespace AscendC
