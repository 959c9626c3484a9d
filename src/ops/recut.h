#pragma once

#include "ops/operator.h"

namespace uncanny::ops {

// The same memory, cut along a contiguous axis into elements of another size. If those are wider, the offset and the
// other strides must be whole numbers of them.
inline Tensor recut(Tensor tensor, int axis, Dtype dtype) {
  const int64_t from = bits_of(std::exchange(tensor.dtype, dtype)), to = bits_of(dtype);
  tensor.offset = tensor.offset * from / to;
  for (int64_t& stride : tensor.strides) stride = stride * from / to;
  tensor.shape[axis] = (tensor.shape[axis] * from + to - 1) / to;
  tensor.strides[axis] = 1;
  return tensor;
}

}  // namespace uncanny::ops
