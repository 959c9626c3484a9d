// The matrix products inside convolutions, whose left factor is read where it lies.
#pragma once

#include <cstdint>

namespace uncanny::cpu {

// The words from one row to the next, in the right factor and in the sums.
inline constexpr int64_t kBlock = 64;

// Rows of memory that are yet to be fetched, a cache line at a time, while arithmetic hides the wait.
struct Wanted {
  [[gnu::always_inline]] void fetch_next() {
    if (rows <= 0) return;
    __builtin_prefetch(row + done, 0, 2);
    done += 64;
    if (done >= bytes + 63) done = 0, row += pitch, --rows;
  }

  const uint8_t* row = nullptr;
  int64_t rows = 0, bytes = 0, pitch = 0, done = 0;
};

// A word is a float, or two bfloat16 that are neighbours along the depth. Columns are computed in whole vectors.
struct BlockProduct {
  const void* left;
  int64_t row_step, depth_step;  // in words
  const void* right;
  int64_t rows, depth, columns;
  // What to fetch meanwhile, and by how many bytes that moves with each step along the depth.
  const void* ahead;
  int64_t ahead_step;
  Wanted* wanted = nullptr;
};

using MultiplyBlock = void (*)(const BlockProduct& product, float* sums, bool adds);

MultiplyBlock float_blocks();
MultiplyBlock bfloat16_blocks();  // null if the CPU has no instruction for them

}  // namespace uncanny::cpu
