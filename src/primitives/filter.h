// Primitives on [planes, depth, height, width] in which each position of the output reads a few of the input's, along
// each dimension independently. All operands are contiguous, and the values are of one of kFloats.
#pragma once

#include "primitives/window.h"

namespace uncanny::prim {

// Which positions those are along one dimension, and their weights, as in PyTorch. The default reads its own.
struct Taps {
  enum class Kind : uint8_t {
    // By `window`.
    sum,
    mean,
    mean_with_padding,
    patches,  // the output has each window's first element, then each one's second, and so on
    reflect,  // these two pad by `before`
    replicate,
    // By the lengths alone.
    adaptive_mean,
    // By `scale`.
    nearest,
    nearest_exact,
    linear,
    cubic,
    smooth_linear,  // these two are antialiased
    smooth_cubic,
  };

  Kind kind = Kind::sum;
  bool aligns_corners = false;
  float scale = 1;  // the input's positions in one of the output's
  Window window = {};
};

using TapsOfAxes = std::array<Taps, 3>;

// The weighted sums, which are kept in FLOAT. A weight of 0 ignores its element.
struct Filter {
  static constexpr const char* kName = "filter";
  static constexpr bool kWorksInPlace = false;

  TapsOfAxes axes = {};
  float factor = 1;
  bool transposed = false;  // then it takes the gradient of the output to that of the input
};

// The largest of the elements, and where it is in its plane: the first of equal ones, or the last NaN. The outputs are
// the values and INT32 indices.
struct Maxima {
  static constexpr const char* kName = "maxima";
  static constexpr bool kWorksInPlace = false;

  TapsOfAxes axes = {};
};

// Adds each value to the element that its index chooses in a plane of zeros. The inputs are the values, and INT32 or
// INT64 indices of their shape. One outside the plane is a fault.
struct Unpool {
  static constexpr const char* kName = "unpool";
  static constexpr bool kWorksInPlace = false;
};

}  // namespace uncanny::prim
