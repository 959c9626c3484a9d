// Copies. An executor that uses one cannot be made repeatable.
#pragma once

#include "aclnn/opdev/op_executor.h"

#pragma GCC visibility push(default)

namespace op {

// From the host to the workspace, when the executor runs.
const aclTensor* CopyToNpu(const aclTensor* src, aclOpExecutor* executor);
// From the host to new memory, at once. The caller frees that with aclrtFree.
const aclTensor* CopyToNpuSync(const aclTensor* src, aclOpExecutor* executor);
// The bytes of one contiguous tensor to the start of another.
aclnnStatus CopyNpuToNpu(const aclTensor* src, const aclTensor* dst, aclOpExecutor* executor);

}  // namespace op

#pragma GCC visibility pop
