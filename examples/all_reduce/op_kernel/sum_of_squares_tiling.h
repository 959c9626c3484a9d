#pragma once

#include "kernel_tiling/kernel_tiling.h"

constexpr uint32_t kCores = 8;
constexpr uint32_t kTile = 2048;             // the floats that a core squares at a time
constexpr uint32_t kRound = kCores * kTile;  // and those that one AllReduce sums

struct SumOfSquaresTiling {
  Mc2InitTiling init;  // must come first
  Mc2CcTiling all_reduce;
  uint8_t rounds;
};
