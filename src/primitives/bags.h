#pragma once

#include <cstdint>

namespace uncanny::prim {

// Folds the rows of a table that each bag of indices chooses. An empty bag gives zeros. An index out of range is a
// fault, as are bounds that fall or leave the indices.
//
// Inputs, contiguous but for the table, of which only the rows must be:
//   table     f32, f16, bf16 or f64
//   indices   i64
//   bounds    i64, one more than there are bags: bag b is the indices from bounds[b] to before bounds[b + 1]
//   factors   optional, for a sum: one for each index, f64 for a table of f64 and otherwise f32
// Outputs, contiguous:
//   values    of the table's dtype
//   sizes     i64
//   winners   i64, for max: the index of the first greatest in each column
struct Bags {
  static constexpr const char* kName = "bags";
  static constexpr bool kWorksInPlace = false;

  enum class Kind : uint8_t { sum, mean, max };

  Kind kind;
  int64_t ignored;  // an index that counts for nothing, unless this is negative
};

// Each row of the output is that of `start` plus, in their order, the terms whose index names it, rounded once. An
// index out of range is a fault. A back end need not offer it.
//
// Inputs: terms; index, i32 or i64, one for each term; start, which is zero if absent. The matrices have contiguous
// rows, and the same dtype: f32, f16, bf16 or f64.
struct RowSums {
  static constexpr const char* kName = "row_sums";
  static constexpr bool kWorksInPlace = true;
};

}  // namespace uncanny::prim
