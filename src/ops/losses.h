// What the losses share.
#pragma once

#include "ops/reduction.h"
#include "primitives/class_losses.h"

namespace uncanny::ops {

using prim::Reduction;

inline Reduction reduction_of(int64_t reduction) {
  require(reduction >= 0 && reduction <= 2, "reduction is {}; it must be 0 (none), 1 (mean) or 2 (sum)", reduction);
  return static_cast<Reduction>(reduction);
}

inline void reduce_losses(Plan& plan, const Tensor& losses, Reduction reduction, const Out& out) {
  if (reduction == Reduction::none) return plan.copy(losses, checked_result(out, losses.shape));
  const int64_t divisor = reduction == Reduction::mean ? losses.count() : 1;
  reduce_axes(plan, {.kind = prim::Reduce::Kind::sum, .divisor = divisor}, losses, Axes(losses, {}),
              checked_result(out, {}));
}

}  // namespace uncanny::ops
