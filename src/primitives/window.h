#pragma once

#include <array>
#include <cstdint>

namespace uncanny::prim {

// How a window slides along one dimension.
struct Window {
  // From its first element to its last.
  constexpr int64_t span() const { return (size - 1) * dilation + 1; }

  int64_t size = 1, stride = 1, dilation = 1;
  int64_t before = 0, after = 0;  // padding
};

// For depth, height and width. What has fewer dimensions uses the last.
using Windows = std::array<Window, 3>;

}  // namespace uncanny::prim
