// What the tiling functions of softmax and the norms share.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>

#include "tiling/refusal.h"
#include "tiling/rows_tiling.h"

namespace uncanny::tiling {

constexpr uint32_t whole_blocks_of(uint32_t elements, uint32_t element_bytes) {
  const uint32_t unit = 32 / element_bytes;
  return (elements + unit - 1) / unit * unit;
}

// A shape as a matrix. The least temporary space is one row of floats, and the most is all of them.
struct RowShape {
  uint32_t rows = 0;
  uint32_t length = 0;

  // Empty, with a report, unless the shape has that rank (any, for 0) and the elements are half or float.
  static RowShape of(const char* function, const ge::Shape& shape, uint32_t element_bytes, size_t rank = 0) {
    constexpr int64_t kMostElements = 1 << 26;
    const std::vector<int64_t> dims = shape.GetDims();
    if (element_bytes != 2 && element_bytes != 4) {
      report(function, "an element has {} bytes; it must have 2 or 4", element_bytes);
    } else if (rank != 0 && dims.size() != rank) {
      report(function, "the shape {} must have {} dimensions", dims, rank);
    } else if (shape.GetShapeSize() <= 0 || shape.GetShapeSize() > kMostElements) {
      report(function, "the shape {} must have 1 to {} elements", dims, kMostElements);
    } else {
      return {static_cast<uint32_t>(shape.GetShapeSize() / dims.back()), static_cast<uint32_t>(dims.back())};
    }
    return {};
  }

  bool is_valid() const { return length != 0; }
  uint32_t least_space() const { return whole_blocks_of(length, sizeof(float)) * sizeof(float); }
  uint32_t most_space() const { return rows * least_space(); }

  bool give_space(uint32_t& most, uint32_t& least) const {
    most = most_space();
    least = least_space();
    return is_valid();
  }

  bool fits(const char* function, uint32_t space) const {
    if (is_valid() && space < least_space()) {
      report(function, "the temporary space is {} bytes; this shape needs {}", space, least_space());
    }
    return is_valid() && space >= least_space();
  }
};

}  // namespace uncanny::tiling
