#pragma once

#include "aclnn/opdev/op_executor.h"

namespace l0op {

// A size of -1 reaches the end.
ACLNN_API const aclTensor* Slice(const aclTensor* x, const aclIntArray* offsets, const aclIntArray* size,
                                 aclOpExecutor* executor);
// Into y. The offsets and sizes are on the host.
ACLNN_API const aclTensor* Slice(const aclTensor* x, const aclTensor* y, const aclTensor* offset, const aclTensor* size,
                                 aclOpExecutor* executor);

}  // namespace l0op
