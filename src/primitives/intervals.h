// Primitives that find which interval each element is in. All operands are contiguous, and the output is INT64.
#pragma once

namespace uncanny::prim {

// For each value, how many of a sorted row come before it. NaN comes after all.
// Inputs: sorted rows; values of their dtype, f32, f64, i32 or i64, an equal share of which goes with each row.
struct Search {
  static constexpr const char* kName = "search";
  static constexpr bool kWorksInPlace = false;

  bool passes_equals;
};

// Counts the values in each of equal bins from `low` to `high`, both included, and leaves out the rest.
// Inputs: values, f32 or f64; optionally two of that dtype in place of `low` and `high`, which part by 1 each way if
// they are equal, and are a fault if they are not finite.
struct Histogram {
  static constexpr const char* kName = "histogram";
  static constexpr bool kWorksInPlace = false;

  double low, high;
};

// Writes each i as many times as element i of one input, INT64, says. It is a fault unless they just fill the output.
struct Runs {
  static constexpr const char* kName = "runs";
  static constexpr bool kWorksInPlace = false;
};

}  // namespace uncanny::prim
