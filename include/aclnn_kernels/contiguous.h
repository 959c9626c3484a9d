#pragma once

#include "aclnn/opdev/op_executor.h"

namespace l0op {

// Copies only a tensor that is not contiguous.
ACLNN_API const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor);

// From a contiguous x to any view y of its shape and type, which it gives. Where it can, the operator that computes x
// writes to y instead.
ACLNN_API const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor);

}  // namespace l0op
