#pragma once

#include "kernel_tiling/structure.h"

// clang-format off
#define UNCANNY_SOFTMAX_TILING(field)                                                                   \
  field(uint32_t, srcM) field(uint32_t, srcK) field(uint32_t, srcSize)                                  \
  field(uint32_t, outMaxM) field(uint32_t, outMaxK) field(uint32_t, outMaxSize)                         \
  field(uint32_t, splitM) field(uint32_t, splitK) field(uint32_t, splitSize)                            \
  field(uint32_t, reduceM) field(uint32_t, reduceK) field(uint32_t, reduceSize)                         \
  field(uint32_t, rangeM) field(uint32_t, tailM) field(uint32_t, tailSplitSize) field(uint32_t, tailReduceSize)
// clang-format on

UNCANNY_TILING_STRUCT(SoftMaxTiling, UNCANNY_SOFTMAX_TILING)
UNCANNY_TILING_STRUCT(LogSoftMaxTiling, UNCANNY_SOFTMAX_TILING)

namespace uncanny::tiling {

// How many rows of floats go in one round: all that fit, at least one, and whole eights if there are several rounds.
constexpr uint32_t rows_in_a_round(uint32_t rows, uint32_t length, uint32_t space_bytes) {
  const uint32_t fitting = length == 0 ? rows : space_bytes / 4 / length;
  if (fitting >= rows) return rows == 0 ? 1 : rows;
  return fitting >= 8 ? fitting / 8 * 8 : fitting == 0 ? 1 : fitting;
}

// For the host and for kernels. Each row has `copies` of each statistic.
template <typename Tiling>
constexpr Tiling split_softmax(uint32_t rows, uint32_t length, uint32_t copies, uint32_t space_bytes) {
  const uint32_t split = rows_in_a_round(rows, length, space_bytes);
  const uint32_t tail = rows % split;
  // clang-format off
  return {rows,  length, rows * length,
          rows,  copies, rows * copies,
          split, length, split * length,
          split, copies, split * copies,
          rows / split, tail, tail * length, tail * copies};
  // clang-format on
}

}  // namespace uncanny::tiling
