#pragma once

namespace uncanny::prim {

// Running sums along an axis. The input is f32, f16, bf16, f64 or i64, and dense from the axis on. The output is
// contiguous, with the input's shape and dtype. Sums of f32 are kept in f64, and those of short floats in f32.
struct Scan {
  static constexpr const char* kName = "scan";
  static constexpr bool kWorksInPlace = true;

  int axis;
};

}  // namespace uncanny::prim
