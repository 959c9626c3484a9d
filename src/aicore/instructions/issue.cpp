#include "aicore/instructions/issue.h"

#include "aicore/names.h"

namespace uncanny::aicore {
namespace {

void check_operand(Core& core, const char* instruction, const Operand& operand) {
  const bool writes = operand.use != Use::read && operand.use != Use::lookup;
  const char* verb = writes ? "writes" : "reads";
  const uint64_t span = operand.span();
  if (operand.memory == isa::Memory::global) {
    if (core.global.admit(core.site, operand.address, span, writes)) return;
    core.fault(isa::Fault::exception, "{} {} {} bytes of GM at {}", instruction, verb, span,
               describe_stray_access(operand.address, span));
  }
  const char* memory = name_of(operand.memory);
  const uint32_t capacity = core.capacity[static_cast<size_t>(operand.memory)];
  // An offset that has wrapped around reads best as the negative number that it was.
  const int64_t offset = static_cast<int32_t>(operand.address);
  core.require(operand.address <= capacity && span <= capacity - operand.address,
               "{} {} {} over {} bytes from offset {} of {}, which has {} bytes", instruction, verb, operand.name, span,
               offset, memory, capacity);
  core.require(operand.address % operand.alignment == 0,
               "{} {} {} at offset {} of {}, which is not aligned to {} bytes", instruction, verb, operand.name, offset,
               memory, operand.alignment);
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
