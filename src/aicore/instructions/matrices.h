// What the instructions of isa/matrices.h share.
#pragma once

#include <fmt/ranges.h>

#include "aicore/instructions/issue.h"
#include "simd/matrices.h"

namespace uncanny::aicore {

// Refuses sizes whose product might overflow. The check of bounds judges the rest.
template <typename... Sizes>
void require_sizes(Core& core, const isa::Caller& caller, Sizes... sizes) {
  if (rarely((std::max(1.0, static_cast<double>(sizes)) * ...) > 0x1p48 || ((sizes > uint32_t{INT32_MAX}) || ...))) {
    core.fault(isa::Fault::exception, "{} has sizes {}, which are negative or far more than UB holds", caller.name,
               std::array{static_cast<int32_t>(sizes)...});
  }
}

constexpr Operand matrix_operand(const char* name, Use use, isa::Pitched place, uint32_t lane_bits, uint64_t rows,
                                 uint64_t columns) {
  return Operand::rows(name, use, place.at, lane_bits, Selection::rows(rows, columns),
                       uint64_t{place.pitch} * lane_bits / 8);
}

constexpr Operand vector_operand(const char* name, Use use, isa::Local place, uint32_t lane_bits, uint64_t count) {
  return Operand::packed(name, use, place, lane_bits, Selection::rows(1, count));
}

// The manual does not say how much of its temporary space a call spoils, so only the first block is stated. A tensor
// that was never given a place has none.
constexpr Operand scratch_operand(const isa::Caller& caller) {
  const int32_t extent = caller.scratch.extent;
  const bool exists = extent >= static_cast<int32_t>(isa::kBlockBytes) && extent < isa::kUnknownLocalExtent / 2;
  return vector_operand("the temporary space", Use::scratch, caller.scratch, 8, exists ? isa::kBlockBytes : 0);
}

inline simd::Matrix matrix_at(const Core& core, isa::Pitched place) { return {core.ub + place.at.offset, place.pitch}; }

template <typename Kind, typename Instruction>
[[gnu::always_inline]] inline void issue_on_matrices(Core& core, const Instruction& instruction) {
  if (core.is_cube) return;
  core.registers.mask.custom = false;
  core.registers.mask.counted = false;
  issue<Kind>(core, instruction);
}

}  // namespace uncanny::aicore
