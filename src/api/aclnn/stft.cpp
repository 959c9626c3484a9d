// The one operator whose name in CANN lacks the "nn".
#include "aclnnop/acl_stft.h"

extern "C" {

decltype(aclStftGetWorkspaceSize) uncanny_aclnnStftGetWorkspaceSize;
decltype(aclStft) uncanny_aclnnStft;

aclnnStatus aclStftGetWorkspaceSize(const aclTensor* self, const aclTensor* windowOptional, const aclTensor* out,
                                    int64_t nFft, int64_t hopLength, int64_t winLength, bool normalized, bool onesided,
                                    bool returnComplex, uint64_t* workspaceSize, aclOpExecutor** executor) {
  [[clang::musttail]] return uncanny_aclnnStftGetWorkspaceSize(self, windowOptional, out, nFft, hopLength, winLength,
                                                               normalized, onesided, returnComplex, workspaceSize,
                                                               executor);
}

aclnnStatus aclStft(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  [[clang::musttail]] return uncanny_aclnnStft(workspace, workspaceSize, executor, stream);
}
}
