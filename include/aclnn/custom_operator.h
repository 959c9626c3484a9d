// What the generated aclnn functions of a custom operator call. Packages are compiled against it, so it is part of
// their format.
#pragma once

#include "aclnn/aclnn_base.h"

#ifdef __cplusplus
extern "C" {
#endif

// One caller of an operator, which is looked for on its first call.
//
// `forms` has a letter for each input, attribute and output, in that order, and the arguments go with the letters:
//   t  aclTensor        l  aclTensorList     s  aclScalar       S  aclScalarList
//   I  aclIntArray      F  aclFloatArray     B  aclBoolArray    c  a string
//   i  an int64_t       d  a double          b  a bool          each by its address
//   -  none: an output that is also an input, or a parameter of a later version
typedef struct UncannyOperatorSite {
  const char* name;  // as in "aclnnAddCustom"
  const char* type;  // as in "AddCustom"
  const char* forms;
  const char* package;  // its folder, or null to search the installed ones
  const void* found;    // null at first
} UncannyOperatorSite;

ACLNN_API aclnnStatus uncanny_prepare_operator(UncannyOperatorSite* site, const void* const* arguments,
                                               uint64_t* workspaceSize, aclOpExecutor** executor);
ACLNN_API aclnnStatus uncanny_launch_operator(const UncannyOperatorSite* site, void* workspace, uint64_t workspaceSize,
                                              aclOpExecutor* executor, aclrtStream stream);

// Gives the outputs' handles the shapes and types that the operator infers, with dense strides. A shape that depends
// on the computation is the largest that it may be. No tensor needs an address, and no device is needed.
ACLNN_API aclnnStatus uncanny_infer_operator(UncannyOperatorSite* site, const void* const* arguments);

// JSON that describes the operators which a host library registers. It lasts until the thread's next such call.
ACLNN_API aclnnStatus uncanny_describe_operators(const char* library, const char** description);

#ifdef __cplusplus
}
#endif
