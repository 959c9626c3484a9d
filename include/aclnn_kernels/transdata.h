#pragma once

#include "aclnn/opdev/op_executor.h"

namespace l0op {

// Stores x in another format. A block of a 32-bit type has 8 elements with the first, and 16 with the second.
ACLNN_API const aclTensor* TransData(const aclTensor* x, op::Format format, int64_t groups, aclOpExecutor* executor);
ACLNN_API const aclTensor* TransDataSpecial(const aclTensor* x, op::Format format, int64_t groups,
                                            aclOpExecutor* executor);

// A view that only names its format differently. With no executor it changes x itself.
ACLNN_API const aclTensor* ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor = nullptr);

}  // namespace l0op
