// Activations. A gated one multiplies its first source by the activation of its second.
#pragma once

#include "ascendc/adv/math/formula.h"

namespace AscendC {

UNCANNY_FORMULA(Sigmoid, sigmoid, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_COUNTED_FORMULA(Gelu, gelu, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_COUNTED_FORMULA(FasterGelu, faster_gelu, UNCANNY_ONE_SOURCE, half, float)
UNCANNY_COUNTED_FORMULA(FasterGeluV2, faster_gelu_v2, UNCANNY_ONE_SOURCE, half, float)

UNCANNY_FORMULA(SwiGLU, swiglu, UNCANNY_SOURCES_SCALAR, half, float)
UNCANNY_FORMULA(GeGLU, geglu, UNCANNY_TWO_SOURCES, half, float)
UNCANNY_COUNTED_FORMULA(ReGlu, reglu, UNCANNY_TWO_SOURCES, half, bfloat16_t, float)

template <typename T, bool isReuseSource = false>
UNCANNY_INLINE void Silu(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  UNCANNY_TAKES(Silu, T, half, float);
  uncanny::adv::formula(uncanny::isa::Function::silu, dst, src, src, 0.0F, count);
}

template <typename T, bool isReuseSource = false>
UNCANNY_INLINE void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, T beta) {
  UNCANNY_TAKES(Swish, T, half, float);
  uncanny::adv::formula(uncanny::isa::Function::swish, dst, src, src, beta, count);
}

}  // namespace AscendC
