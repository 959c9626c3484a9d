#pragma once

#include "primitives/window.h"

namespace uncanny::prim {

// Inputs: x [images, inputs, depth, height, width]; weights [outputs, inputs / groups, the windows' sizes], or
// [inputs, outputs / groups, the same] if transposed; a bias [outputs] or none. The output is laid out as x is. Each
// may have any strides and any of kFloats, and none is empty. Sums are kept in FLOAT.
struct Convolution {
  static constexpr const char* kName = "convolution";
  static constexpr bool kWorksInPlace = false;

  Windows windows;  // if transposed, they slide over the output, and `after` may be negative
  int64_t groups = 1;
  bool transposed = false;
};

// The gradient of a Convolution's weights, if it is not transposed. Inputs: x, and the gradient of the output, each
// with any strides. The output is contiguous. All are of kFloats, and none is empty. `after` is ignored.
struct WeightGradient {
  static constexpr const char* kName = "weight_gradient";
  static constexpr bool kWorksInPlace = false;

  Windows windows;
  int64_t groups = 1;
};

}  // namespace uncanny::prim
