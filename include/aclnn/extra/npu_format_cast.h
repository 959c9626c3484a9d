#pragma once

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

// The storage shape that aclnnNpuFormatCast needs of its output. `additionalDtype` sets the width of the blocks, or is
// -1 for the tensor's own type. The caller frees `*dstShape` with delete[].
ACLNN_API aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor* srcTensor, int dstFormat,
                                                               int additionalDtype, int64_t** dstShape,
                                                               uint64_t* dstShapeSize, int* actualFormat);

#ifdef __cplusplus
}
#endif
