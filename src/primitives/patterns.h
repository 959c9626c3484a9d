// Primitives whose results depend on where an element is.
#pragma once

#include "primitives/dtype.h"

namespace uncanny::prim {

// Writes start + i step to one output of one dimension, computed in INT64 for integers and in DOUBLE for reals.
struct Ramp {
  static constexpr const char* kName = "ramp";
  static constexpr bool kWorksInPlace = true;

  Scalar start, step;
};

// Copies one input's matrices to one output of its shape and dtype, with zeros on one side of a diagonal. The diagonal
// itself is kept; it is where column - row == diagonal.
struct Triangle {
  static constexpr const char* kName = "triangle";
  static constexpr bool kWorksInPlace = true;

  bool keeps_upper;
  int64_t diagonal;
};

}  // namespace uncanny::prim
