// Sinkhorn's way to make a matrix doubly stochastic. Step 0 is the softmax of each row, to which epsilon is then added.
// Each later step divides by sums plus epsilon: an odd one by the columns', and an even one by the rows'.
//
// All operands are contiguous FLOAT, with the matrices side by side: a matrix is [n, n, count], `history`, which holds
// each step's result, is [steps, n, n, count], and `sums` is [steps, n, count], with ones for step 0.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// The input is the matrix. The outputs are the result, and optionally the history and the sums.
struct Sinkhorn {
  static constexpr const char* kName = "sinkhorn";
  static constexpr bool kWorksInPlace = true;
  static constexpr int kMostRows = 8;

  int64_t steps;
  float epsilon;
};

// The inputs are the result's gradient, the history and the sums. The output is the matrix's gradient.
struct SinkhornGradient {
  static constexpr const char* kName = "sinkhorn_gradient";
  static constexpr bool kWorksInPlace = true;
};

}  // namespace uncanny::prim
