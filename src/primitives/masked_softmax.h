#pragma once

#include <cmath>

namespace uncanny::prim {

// softmax(scale * x + bias + second bias) along the last axis, where a masked element's score is `masked`. A row of
// nothing but -inf gives zeros.
//
// The inputs are x, the two biases of its dtype, and a mask of bytes, in which any but 0 masks. The outputs are y, of
// any float dtype, and each row's peak and total in fp32, as Attention gives them. All but x may be absent. They have
// x's shape or that of its rows, contiguous rows, and any other strides.
struct MaskedSoftmax {
  static constexpr const char* kName = "masked_softmax";
  static constexpr bool kWorksInPlace = true;

  float scale = 1;
  float masked = -INFINITY;
};

// The inputs are dy, y and an optional mask, laid out as MaskedSoftmax's. The output is dx. All but the mask have one
// dtype.
struct MaskedSoftmaxGradient {
  static constexpr const char* kName = "masked_softmax_gradient";
  static constexpr bool kWorksInPlace = true;

  float scale = 1;
};

}  // namespace uncanny::prim
