// The way of every instruction that touches memory.
//
// A kind of instruction is a struct with three static functions:
//   validate(core, instruction)            faults on a field that is out of range
//   describe(instruction)                  gives its Statement
//   execute(core, instruction, statement)  does the work, on operands that are known to be in bounds
// One whose data choose an operand's bytes also has `choose(core, statement, pieces)`, for observers.
#pragma once

#include "aicore/core.h"
#include "aicore/forms/form.h"

namespace uncanny::aicore {

// Faults on an operand that is misaligned or out of bounds.
void check_operands(Core& core, const StatementView& statement);

// Each kind of core skips the other's instructions, as the device's Ascend C library has it.
bool belongs_on(const Core& core, const StatementView& statement);

[[gnu::always_inline]] inline bool needs_no_report(Core& core, const Operand& operand) {
  if (operand.is_empty()) return true;
  if (operand.memory == isa::Memory::global) {
    return core.global.find(core.site, operand.address, operand.span()) != nullptr;
  }
  return operand.memory == isa::Memory::ub && (operand.address & (operand.alignment - 1)) == 0 &&
         operand.address + operand.span() <= core.direct_ub_bytes;
}

template <typename Kind, typename Instruction>
class Issued final : public Work {
 public:
  using Stated = decltype(Kind::describe(std::declval<Instruction>()));

  Issued(Core& core, const Instruction& instruction, const Stated& statement)
      : core_(core), instruction_(instruction), statement_(statement) {}

  void perform(bool held) {
    if (core_.observer == nullptr) return run();
    was_held = held;
    is_librarys = core_.caller != nullptr;
    core_.observer->executes(core_.origin(), statement_, *this);
  }

  [[gnu::noinline]] void run() const override { Kind::execute(core_, instruction_, statement_); }
  void choose([[maybe_unused]] std::vector<Piece>& pieces) const override {
    if constexpr (requires { &Kind::choose; }) Kind::choose(core_, statement_, pieces);
  }

 private:
  Core& core_;
  const Instruction& instruction_;
  const Stated& statement_;
};

template <typename Kind, typename Instruction>
[[gnu::noinline]] void issue_the_long_way(Core& core, const Instruction& instruction) {
  const auto statement = Kind::describe(instruction);
  if (!belongs_on(core, statement)) return;
  check_operands(core, statement);
  if (statement.interlocks != 0 && core.pipes.any_stalled()) core.pipes.interlock(core, statement);
  if (!core.pipes.is_stalled(statement.pipe))
    return Issued<Kind, Instruction>(core, instruction, statement).perform(false);
  const auto later = [&core, instruction, statement] {
    Issued<Kind, Instruction>(core, instruction, statement).perform(true);
  };
  core.pipes.hold(core, statement.pipe, later, statement.operands);
}

template <typename Kind, typename Instruction>
[[gnu::always_inline]] inline void issue(Core& core, const Instruction& instruction) {
  Kind::validate(core, instruction);
  const auto statement = Kind::describe(instruction);
  bool direct = core.detour == 0;
#pragma unroll
  for (const Operand& operand : statement.operands) direct = direct && needs_no_report(core, operand);
  if (direct) [[likely]] {
    Kind::execute(core, instruction, statement);
  } else {
    issue_the_long_way<Kind>(core, instruction);
  }
}

// The quickest test of a short instruction's operands, given their offsets or-ed together: aligned, in the part of UB
// that leaves every chip room for twice kShortBytes, and with the short cuts open.
inline constexpr uint32_t kShortBytes = 2048;
[[gnu::always_inline]] inline bool are_low_and_aligned(const isa::CoreState& core, uint32_t offsets) {
  constexpr uint32_t kLowBytes = 128 << 10;
  return __builtin_expect(((offsets | core.detour) & ~(kLowBytes - isa::kBlockBytes)) == 0, 1);
}

// For an observed instruction whose operands, given by their offsets or-ed together, end by `end`.
inline bool may_pass_quickly(const Core& core, uint32_t offsets, uint64_t end) {
  return core.quick_observer != nullptr && offsets % isa::kBlockBytes == 0 &&
         end <= core.capacity[static_cast<size_t>(isa::Memory::ub)];
}

// The index of half and float in the tables of vector code.
constexpr size_t row_of(isa::Type type) { return type == isa::Type::f16 ? 0 : 1; }

}  // namespace uncanny::aicore
