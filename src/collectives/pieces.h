// How calls are cut into steps.
#pragma once

#include <algorithm>

#include "collectives/call.h"

namespace uncanny::collectives {

inline constexpr size_t kLine = 64;

// The pieces that one step of a reduction receives stay in the L2 cache together.
inline size_t piece_bytes(uint32_t ranks) {
  constexpr size_t kStepBytes = 512 << 10, kLeastPieceBytes = 32 << 10;
  return std::max(kStepBytes / ranks, kLeastPieceBytes) / kLine * kLine;
}

inline Bytes piece_of(Bytes whole, size_t start, size_t length) {
  return start < whole.size() ? whole.subspan(start, std::min(length, whole.size() - start)) : Bytes();
}

// The part of a step of an all-reduce that one rank reduces.
inline Bytes share_of(Bytes step, uint32_t rank, uint32_t ranks) {
  const size_t share = (step.size() + ranks * kLine - 1) / (ranks * kLine) * kLine;
  return piece_of(step, rank * share, share);
}

}  // namespace uncanny::collectives
