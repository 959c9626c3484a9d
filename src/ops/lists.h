// Checks of lists of tensors, and of tensors that stand for one number.
#pragma once

#include "ops/checks.h"

namespace uncanny::ops {

inline void require_single(const Tensor& tensor, Dtypes allowed) {
  require_dtype(tensor, allowed);
  require(!tensor || tensor.count() == 1, "{} has the shape {}; it must have one element", tensor.name, tensor.shape);
}

// Such a tensor with no dimensions, so that it broadcasts to any shape.
inline Tensor single_number(const Tensor& tensor, Dtypes allowed) {
  require_single(tensor, allowed);
  return tensor.restrided({}, {});
}

inline void require_length(const char* name, size_t length, size_t wanted) {
  require(length == wanted, "{} has {} members; it must have {}", name, length, wanted);
}

inline void require_present(const Tensor& member) {
  uncanny::require(static_cast<bool>(member), Status::op_null_parameter, "a member of {} is null", member.name);
}

}  // namespace uncanny::ops
