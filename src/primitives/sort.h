#pragma once

#include <cstdint>

namespace uncanny::prim {

// Sorts along the last axis, and keeps as many from the front as the outputs have room for. Equal elements keep their
// order, the two zeros are equal, and NaN is above everything.
//
// Input: f32, f16, bf16, f64, i32 or i64, with contiguous rows.
// Outputs, contiguous: values (optional), of the input's dtype; indices, i64.
struct Sort {
  static constexpr const char* kName = "sort";
  static constexpr bool kWorksInPlace = false;
  static constexpr int64_t kLongestRow = UINT32_MAX;

  bool descending;
};

}  // namespace uncanny::prim
