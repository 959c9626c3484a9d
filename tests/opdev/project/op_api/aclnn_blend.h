// out = self * alpha + other, in any real types and with any strides. It is written by hand.
#pragma once

#include "aclnn/aclnn_base.h"

extern "C" {
ACLNN_API aclnnStatus aclnnBlendGetWorkspaceSize(const aclTensor* self, const aclTensor* other, const aclScalar* alpha,
                                                 aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
ACLNN_API aclnnStatus aclnnBlend(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);
}
