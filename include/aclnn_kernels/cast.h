#pragma once

#include "aclnn/opdev/op_executor.h"

namespace l0op {

// Gives x itself if it has the type.
ACLNN_API const aclTensor* Cast(const aclTensor* x, op::DataType dtype, aclOpExecutor* executor);

}  // namespace l0op
