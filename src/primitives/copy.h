#pragma once

#include <array>
#include <cstdint>

#include "primitives/dtype.h"

namespace uncanny::prim {

// One input to one output of the same shape, with any strides. It converts between dtypes as PyTorch does.
// Where PyTorch leaves it to the CPU, NaN becomes the integer 0, and a real too large for INT32 or INT64 saturates.
struct Copy {
  static constexpr const char* kName = "copy";
  static constexpr bool kWorksInPlace = true;
};

// Sets every element of one output, with any strides, to a value that it converts as Copy would.
struct Fill {
  static constexpr const char* kName = "fill";
  static constexpr bool kWorksInPlace = true;

  Scalar value;
};

// Writes bytes from the host to one contiguous output, which has no more than these.
struct Literal {
  static constexpr const char* kName = "literal";
  static constexpr bool kWorksInPlace = true;

  std::array<uint8_t, 128> bytes;
};

}  // namespace uncanny::prim
