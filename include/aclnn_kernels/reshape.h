#pragma once

#include "aclnn/opdev/op_executor.h"

namespace l0op {

// A view of a contiguous tensor. One length may be -1.
ACLNN_API const aclTensor* Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor);
ACLNN_API const aclTensor* Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor);

}  // namespace l0op
