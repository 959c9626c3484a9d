#pragma once

#include <cmath>

#include "ascendc/trial.h"

namespace model {

enum class Atomic : uint8_t { add, max, min };

template <typename T>
void set_atomic(Atomic atomic) {
  if (atomic == Atomic::add) AscendC::SetAtomicAdd<T>();
  if (atomic == Atomic::max) AscendC::SetAtomicMax<T>();
  if (atomic == Atomic::min) {
    AscendC::SetAtomicMin<int16_t>();
    AscendC::SetAtomicType<T>();
  }
}

inline Bits combine(Atomic atomic, const Dtype& type, Bits held, Bits stored) {
  const Real a = type.decode(held);
  const Real b = type.decode(stored);
  if (atomic == Atomic::add) return type.encode(type.result(a + b));
  return std::isnan(a) || (atomic == Atomic::max ? a > b : a < b) ? held : stored;
}

}  // namespace model
