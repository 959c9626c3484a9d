// Products with quantised weights.
#pragma once

#include "backends/cuda/matmul/product.h"

namespace uncanny::cuda::matmul {

// A run along k has one scale.
inline constexpr int kRun = 32;

// b is (integers + offsets) * scales. The integers lie in lines that start on multiples of 16 bytes.
struct QuantizedFactor {
  const uint8_t* integers;
  int64_t pitch;  // in bytes
  int bits;
  bool lies_along_k;
  uint32_t runs_in_group;
  Matrix scales, offsets;
};

// It rounds no weight, and reads them once for every 64 rows. a has aligned rows.
void multiply_quantized_rows(Step& step, const Product& product, const QuantizedFactor& b);

// It rounds each weight to a's type. a has aligned rows.
void multiply_quantized_tiles(Step& step, const Product& product, const QuantizedFactor& b);

}  // namespace uncanny::cuda::matmul
