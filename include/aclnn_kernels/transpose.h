#pragma once

#include "aclnn/opdev/op_executor.h"

namespace l0op {

ACLNN_API const aclTensor* Transpose(const aclTensor* x, const aclIntArray* perm, aclOpExecutor* executor);

}  // namespace l0op
