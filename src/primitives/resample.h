#pragma once

#include <array>
#include <cstdint>

namespace uncanny::prim {

// Fills an output [planes, depth, height, width] from an input of other lengths and the same dtype, of at most 8 bytes.
// Both are contiguous. In each dimension, position i reads position floor(i * scale) - shift.
struct Resample {
  static constexpr const char* kName = "resample";
  static constexpr bool kWorksInPlace = false;

  // What becomes of a position outside the input. It may be reflected only once.
  enum class Border : uint8_t { clamp, reflect };

  struct Axis {
    float scale = 1;  // the product is a float too, as it is in PyTorch, unless this is 1
    int64_t shift = 0;
  };

  Border border = Border::clamp;
  std::array<Axis, 3> axes = {};
};

}  // namespace uncanny::prim
