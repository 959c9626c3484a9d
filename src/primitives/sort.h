#pragma once

#include <cstdint>

namespace uncanny::prim {

// Sorts along the last axis, and keeps as many from the front as the outputs have room for. Equal elements keep their
// order, the two zeros are equal, and NaN is above everything. But a negative f32 NaN with any of kIntegerBits is below
// everything: clients sort an integer's bits as floats, and count on a card putting -1 first.
//
// Input: f32, f16, bf16, f64, i32 or i64, with contiguous rows.
// Outputs, contiguous: values (optional), of the input's dtype; indices, i64.
struct Sort {
  static constexpr const char* kName = "sort";
  static constexpr bool kWorksInPlace = false;
  static constexpr int64_t kLongestRow = UINT32_MAX;
  // Neither arithmetic nor a widened short float sets these in a NaN.
  static constexpr uint32_t kIntegerBits = 0x1FFF;

  bool descending;
};

// Finds the one element of each row that Sort would put at a rank. The operands are Sort's, with rows of one element in
// the outputs, either of which may be absent. No row is empty.
struct Pick {
  static constexpr const char* kName = "pick";
  static constexpr bool kWorksInPlace = false;

  enum class Rule : uint8_t {
    at_rank,
    median,             // the lower, or the first NaN
    median_of_numbers,  // NaN only if there is nothing else
  };

  Rule rule;
  int64_t rank = 0;
};

// Orders the rows of a matrix as a dictionary does its words, and otherwise as Sort does.
// Input, contiguous: f64 or i64. Output, contiguous: the rows' numbers, i64.
struct SortRows {
  static constexpr const char* kName = "sort_rows";
  static constexpr bool kWorksInPlace = false;
};

}  // namespace uncanny::prim
