// Sums of a few rows' products, which a matrix product would be slow to find. Rows are contiguous, and FLOAT, FLOAT16
// or BFLOAT16. Sums are kept in float.
#pragma once

namespace uncanny::prim {

// The output's row is `scale` times the sum of a * b over the axes from `kept` to the last but one. The inputs a and b
// have one shape, and the output lacks those axes.
struct ProductSums {
  static constexpr const char* kName = "product_sums";
  static constexpr bool kWorksInPlace = false;

  int kept;
  float scale = 1;
  bool turns_neighbours = false;  // each pair (p, q) of b counts as (-q, p)
};

// out = weights * rows + more weights * more rows, for each token. The inputs are FLOAT weights [tokens, m, k] of any
// strides and rows [tokens, k, width], and then another such pair, which is optional. The output is [tokens, m, width].
// If the first weights are absent, they are the identity.
struct MixRows {
  static constexpr const char* kName = "mix_rows";
  static constexpr bool kWorksInPlace = true;
};

}  // namespace uncanny::prim
