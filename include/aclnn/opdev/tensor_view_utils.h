#pragma once

#include "aclnn/opdev/common_types.h"

#pragma GCC visibility push(default)

namespace op {

// Null is none of these.
bool IsContiguous(const aclTensor* tensor);
// Whether they are contiguous with their axes in some order, and all have one shape and one order.
bool CanPickViewAsContiguous(std::initializer_list<const aclTensor*> tensors);
inline bool CanPickViewAsContiguous(const aclTensor* tensor) { return CanPickViewAsContiguous({tensor}); }
// Whether the view lies within the storage's shape.
bool Validate(const aclTensor* tensor);

}  // namespace op

#pragma GCC visibility pop
