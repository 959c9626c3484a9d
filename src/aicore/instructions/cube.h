// What the cube unit's kinds of instruction share.
#pragma once

#include "aicore/instructions/issue.h"
#include "aicore/instructions/move.h"
#include "aicore/names.h"
#include "simd/cube/cube.h"

namespace uncanny::aicore {

// The same, with each row cut into pieces that are `pitch` apart.
constexpr Operand in_pieces(Operand operand, uint32_t piece_bytes, uint64_t pitch) {
  operand.block_bytes = piece_bytes;
  operand.block_stride = pitch;
  return operand;
}

constexpr isa::Move::Side side_in(isa::Memory memory, isa::Local at, uint64_t pitch = 0) {
  return {memory, at.offset, at.extent, pitch};
}

inline void require_range(Core& core, const char* field, uint64_t value, uint64_t low, uint64_t high) {
  core.require(value >= low && value <= high, "{} is {}; it must be {} to {}", field, value, low, high);
}

// As `issue`, whose short cut is for operands in UB.
template <typename Kind, typename Instruction>
[[gnu::always_inline]] inline void issue_on_cube(Core& core, const Instruction& instruction) {
  Kind::validate(core, instruction);
  const auto statement = Kind::describe(instruction);
  const auto fits = [&](const Operand& operand) {
    if (operand.is_empty() || operand.memory == isa::Memory::global) return needs_no_report(core, operand);
    return operand.memory != isa::Memory::ub && (operand.address & (operand.alignment - 1)) == 0 &&
           operand.address + operand.span() <= core.capacity[static_cast<size_t>(operand.memory)];
  };
  bool direct = (core.is_cube || core.has_both_units) && isa::runs_directly(core);
#pragma unroll
  for (const Operand& operand : statement.operands) direct = direct && fits(operand);
  if (direct) [[likely]] {
    Kind::execute(core, instruction, statement);
  } else {
    issue_the_long_way<Kind>(core, instruction);
  }
}

// simd::kCubeWorkspaceBytes for this thread. No instruction gives way to another core while it uses them.
simd::Byte* cube_workspace();

}  // namespace uncanny::aicore
