#pragma once

#include <array>
#include <cstdint>

namespace uncanny::prim {

// One input to one output of the same shape, with any strides. It converts between dtypes as PyTorch does.
struct Copy {
  static constexpr const char* kName = "copy";
  static constexpr bool kWorksInPlace = true;
};

// Writes bytes from the host to one contiguous output, which has no more than these.
struct Literal {
  static constexpr const char* kName = "literal";
  static constexpr bool kWorksInPlace = true;

  std::array<uint8_t, 128> bytes;
};

}  // namespace uncanny::prim
