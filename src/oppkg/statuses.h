#pragma once

#include "aclnn/aclnn_base.h"
#include "base/error.h"

namespace uncanny::oppkg {

inline constexpr Status kInferenceFailed{ACLNN_ERR_INNER_INFERSHAPE_ERROR};
inline constexpr Status kTilingFailed{ACLNN_ERR_INNER_TILING_ERROR};
inline constexpr Status kNoKernel{ACLNN_ERR_INNER_FIND_KERNEL_ERROR};
inline constexpr Status kUnreadableJson{ACLNN_ERR_INNER_LOAD_JSON_FAILED};
inline constexpr Status kNoPackage{ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND};
inline constexpr Status kInvalidOperatorFile{ACLNN_ERR_INNER_OP_FILE_INVALID};

}  // namespace uncanny::oppkg
