#pragma once

#include "ops/operator.h"
#include "primitives/copy.h"

namespace uncanny::ops {

inline void fill(Plan& plan, const Tensor& out, const Scalar& value) { plan.add(prim::Fill{value}, {}, {out}); }

}  // namespace uncanny::ops
