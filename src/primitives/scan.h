#pragma once

namespace uncanny::prim {

// Running sums along an axis, kept in 64 bits. The input is f32, f16, bf16, f64 or i64, and dense from the axis on.
// The output is contiguous, with the input's shape and dtype.
struct Scan {
  static constexpr const char* kName = "scan";
  static constexpr bool kWorksInPlace = true;

  int axis;
};

}  // namespace uncanny::prim
