#pragma once

#include <cstdint>

namespace uncanny::prim {

// Copies one input to one output of its shape and dtype, backwards along some axes. Both have any strides.
struct Reverse {
  static constexpr const char* kName = "reverse";
  static constexpr bool kWorksInPlace = false;

  uint32_t axis_bits;
};

}  // namespace uncanny::prim
