// The gradients of the primitives that work along an axis.
#pragma once

#include "primitives/row_norm.h"

namespace uncanny::prim {

// Inputs: dy and x, of one dtype and dense from the axis on; gamma, mean and rstd, which are contiguous f32. An RMS
// norm has no mean and no dbeta. Outputs, contiguous and optional: dx; dgamma and dbeta, as f32 shares that are yet to
// be added up. Row r of each has the share of the r-th `rows_per_share` rows of x, which for a group norm must be one
// sample's.
struct RowNormGradient {
  static constexpr const char* kName = "row_norm_gradient";
  static constexpr bool kWorksInPlace = true;

  RowNorm::Kind kind;
  int axis;
  int64_t rows_per_share;
};

// Inputs, dense from the axis on: dy; y, which Softmax gave. One contiguous output. All have one of Softmax's dtypes.
struct SoftmaxGradient {
  static constexpr const char* kName = "softmax_gradient";
  static constexpr bool kWorksInPlace = true;

  int axis;
  bool of_logarithms;
};

}  // namespace uncanny::prim
