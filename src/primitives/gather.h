// Reading and writing through indices. The `table` has the shape of the index and one more dimension, the last, from
// which each index chooses; strides of 0 make whole slices share an index, or many indices share a table. Indices are
// INT32 or INT64, and one that is negative or too large is a fault. All operands may have any strides.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// out[p] = table[p][index[p]]. Inputs: table, index. One output, of the table's dtype.
struct Gather {
  static constexpr const char* kName = "gather";
  static constexpr bool kWorksInPlace = false;
};

// table[p][index[p]] takes in values[p], as if for each p in row-major order. Inputs: values, index. The output is the
// table, of the values' dtype, which keeps what no index chooses.
struct Scatter {
  static constexpr const char* kName = "scatter";
  static constexpr bool kWorksInPlace = false;

  enum class Update : uint8_t { assign, add, multiply };

  Update update = Update::assign;  // complex numbers and short floats can only be assigned
};

// As Scatter, but each element keeps the greatest or the least that it meets, and NaN wins. The table is FLOAT, DOUBLE,
// INT32 or INT64, and the index is INT64.
struct ScatterExtreme {
  static constexpr const char* kName = "scatter_extreme";
  static constexpr bool kWorksInPlace = false;

  bool is_max;
};

// Joins subscripts into one index: out = earlier + stride index. Here a negative index counts from the end, and one
// outside -length to length - 1 is a fault. Inputs, of the output's shape: index; earlier (optional), INT64. The output
// is INT64.
struct Subscript {
  static constexpr const char* kName = "subscript";
  static constexpr bool kWorksInPlace = false;

  int64_t length, stride;
};

}  // namespace uncanny::prim
