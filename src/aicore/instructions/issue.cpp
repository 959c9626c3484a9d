#include "aicore/instructions/issue.h"

namespace uncanny::aicore {
namespace {

void check_operand(Core& core, const char* instruction, const Operand& operand) {
  if (operand.memory == isa::Memory::global) {
    const uint64_t span = operand.span();
    if (core.global.admit(core.site, operand.address, span, writes(operand.use))) return;
    core.fault(isa::Fault::bounds, "{} {} {} bytes of GM at {}", instruction, verb_of(operand.use), span,
               describe_stray_access(operand.address, span));
  }
  check_on_chip(core, instruction, Reach::of(operand), core.capacity[static_cast<size_t>(operand.memory)]);
}

}  // namespace

void check_operands(Core& core, const StatementView& statement) {
  for (const Operand& operand : statement.operands) {
    if (!operand.is_empty()) check_operand(core, statement.name, operand);
  }
}

bool belongs_on(const Core& core, const StatementView& statement) {
  if (core.has_both_units) return true;
  const auto is_in_ub = [](const Operand& operand) { return !operand.is_empty() && operand.memory == isa::Memory::ub; };
  const bool is_vector_work = statement.pipe == isa::Pipe::v || std::ranges::any_of(statement.operands, is_in_ub);
  return core.is_cube ? !is_vector_work : is_vector_work || statement.operands.front().is_tscm;
}

}  // namespace uncanny::aicore
