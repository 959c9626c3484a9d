#pragma once

#include "primitives/window.h"

namespace uncanny::prim {

// Folds each window of an input [planes, depth, height, width] into an element of the output, whose shape says how
// many windows there are. Both are contiguous, and of one of kFloats. NaN wins a maximum.
struct Pool {
  static constexpr const char* kName = "pool";
  static constexpr bool kWorksInPlace = false;

  enum class Kind : uint8_t { maximum, mean, mean_with_padding };

  Kind kind;
  Windows windows;
  int64_t divisor = 0;  // if not 0, a mean divides by this and not by a count
};

}  // namespace uncanny::prim
