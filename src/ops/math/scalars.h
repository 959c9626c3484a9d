#pragma once

#include "primitives/dtype.h"

namespace uncanny::ops {

// The nearest short float, if `dtype` is one, and otherwise the scalar itself.
inline Scalar nearest_in(Dtype dtype, const Scalar& scalar) {
  const auto single = static_cast<float>(scalar.real);
  if (dtype == Dtype::f16) return static_cast<double>(static_cast<_Float16>(single));
  if (dtype == Dtype::bf16) return static_cast<double>(static_cast<__bf16>(single));
  return scalar;
}

}  // namespace uncanny::ops
