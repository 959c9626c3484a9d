#pragma once

#include <cstdint>

#include "primitives/dtype.h"

namespace uncanny::prim {

// Folds the neighbouring axes from `first_axis` to before `end_axis`. NaN wins a maximum or a minimum.
//
// Input: f32, f16, bf16, f64, i32 or i64, dense from `first_axis` on.
// Outputs, contiguous and of any shape with the right count:
//   values    any of f32, f16 and bf16 for one of those; f64 for f64; i64 for integers, which wrap
//   indices   i64, for max and min: where the first extreme is
struct Reduce {
  static constexpr const char* kName = "reduce";
  static constexpr bool kWorksInPlace = false;

  enum class Kind : uint8_t { sum, product, max, min };

  Kind kind;
  int first_axis = 0, end_axis = 0;
  int64_t divisor = 1;  // of a real result

  // The rest is for f32, f16 and bf16.
  bool of_magnitudes = false;
  float power = 1;  // of the magnitudes in a sum; with 0, it counts those that are not zero
  float root = 1;   // of the result

  Reduce over(int first, int end) const { return {kind, first, end, divisor, of_magnitudes, power, root}; }

  // A reduction in two stages is these two, with totals of this dtype between them.
  static constexpr Dtype total_of(Dtype input) {
    return kFloats.has(input) ? Dtype::f32 : input == Dtype::f64 ? Dtype::f64 : Dtype::i64;
  }
  Reduce unfinished() const { return {kind, first_axis, end_axis, 1, of_magnitudes, power, 1}; }
  Reduce continued() const { return {kind, first_axis, end_axis, divisor, false, 1, root}; }
};

}  // namespace uncanny::prim
