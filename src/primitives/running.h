// Scans other than sums. Their operands are laid out as Scan's are.
#pragma once

namespace uncanny::prim {

// Scan, with products for sums.
struct RunningProduct {
  static constexpr const char* kName = "running_product";
  static constexpr bool kWorksInPlace = true;

  int axis;
};

// The greatest or least element so far, of f32, f64 or i64. NaN wins. The second output, of i64, says where it was last
// seen.
struct RunningExtreme {
  static constexpr const char* kName = "running_extreme";
  static constexpr bool kWorksInPlace = false;

  int axis;
  bool is_minimum;
};

}  // namespace uncanny::prim
