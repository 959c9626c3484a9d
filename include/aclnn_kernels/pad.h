#pragma once

#include "aclnn/opdev/op_executor.h"

namespace l0op {

// With zeros. `paddings` is on the host, and has the counts before and after each dimension.
ACLNN_API const aclTensor* Pad(const aclTensor* x, const aclTensor* paddings, aclOpExecutor* executor);

}  // namespace l0op
