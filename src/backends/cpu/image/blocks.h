// The matrix products inside convolutions, whose left factor is read where it lies.
#pragma once

#include <cstdint>

namespace uncanny::cpu {

// The words from one row to the next, in the right factor and in the sums.
inline constexpr int64_t kBlock = 64;

// A word is a float, or two bfloat16 that are neighbours along the depth. Columns are computed in whole vectors.
struct BlockProduct {
  const void* left;
  int64_t row_step, depth_step;  // in words
  const void* right;
  int64_t rows, depth, columns;
  // What to fetch meanwhile, and by how many bytes that moves with each step along the depth.
  const void* ahead;
  int64_t ahead_step;
};

using MultiplyBlock = void (*)(const BlockProduct& product, float* sums, bool adds);

MultiplyBlock float_blocks();
MultiplyBlock bfloat16_blocks();  // null if the CPU has no instruction for them

}  // namespace uncanny::cpu
