// How the primitives that work along an axis see their operands.
#pragma once

#include "primitives/tensor.h"

namespace uncanny::prim {

// A tensor as a stack of dense matrices. The work goes down their columns, or, if they have only one, along a row.
struct Lines {
  Lines(const Tensor& tensor, int first_axis, int end_axis) : element_bytes(bytes_of(tensor.dtype)) {
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      (axis < first_axis ? count : axis < end_axis ? length : width) *= tensor.shape[axis];
    }
  }

  int64_t matrix_bytes() const { return length * width * element_bytes; }

  int64_t count = 1, length = 1, width = 1;
  int64_t element_bytes;
};

}  // namespace uncanny::prim
