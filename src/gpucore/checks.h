// The checks that are always on, and their faults.
#pragma once

#include <type_traits>
#include <utility>

#include "aicore/forms/form.h"
#include "gpucore/mailbox.h"

namespace uncanny::gpucore {

using aicore::Operand;
using aicore::rarely;
using aicore::Selection;
using aicore::Use;

// Each {} in the text stands for the next of the values, which is a string if its bit in `strings` is set.
// Only a queue's first fault is kept.
UNCANNY_SELDOM void report(uint32_t site, isa::Fault kind, const char* text, uint32_t strings, int64_t v0 = 0,
                           int64_t v1 = 0, int64_t v2 = 0, int64_t v3 = 0, int64_t v4 = 0, int64_t v5 = 0,
                           int64_t v6 = 0);

// Stands for the core in an instruction's checks. A worker's fault ends only the worker's own part of the job.
template <bool is_scalar>
struct Checker {
  static constexpr bool has_both_units = false;  // NOLINT(readability-identifier-naming): a Core's member

  template <typename... Values>
  UNCANNY_INLINE void note(isa::Fault kind, const char* text, Values... values) const {
    uint32_t strings = 0;
    [[maybe_unused]] uint32_t bit = 1;
    ((strings |= std::is_pointer_v<Values> ? bit : 0, bit <<= 1), ...);
    report(site, kind, text, strings, (int64_t)values...);  // NOLINT(google-readability-casting): of either sort
  }
  template <typename... Values>
  [[noreturn]] UNCANNY_INLINE void fault(isa::Fault kind, const char* text, Values... values) const
    requires is_scalar
  {
    note(kind, text, values...);
    stop();
  }
  template <typename... Values>
  UNCANNY_INLINE void require(bool condition, const char* text, Values... values) const {
    if (!rarely(!condition)) return;
    note(isa::Fault::exception, text, values...);
    if constexpr (is_scalar) stop();
  }

  uint32_t site = uncanny_gpu_site();
};

using Core = Checker<true>;
using WorkerCore = Checker<false>;

[[noreturn]] UNCANNY_SELDOM void refuse_operand(uint32_t site, const char* instruction, const char* name, Use use,
                                                uint32_t alignment, uint64_t address, uint64_t span);

// The allocation or the constant that holds the bytes. Faults if there is none.
UNCANNY_SELDOM Window find_window(uint32_t site, const char* instruction, Use use, uint64_t address, uint64_t span);

// The short cuts test their operands with this, and state them only to find out which is wrong. The scalar thread has
// no other to hide its latencies, so each branch and each wide number costs.
UNCANNY_INLINE bool is_amiss(uint32_t offset, uint32_t count, uint32_t lane_bits,
                             uint32_t alignment = isa::kBlockBytes) {
  const uint32_t last_start = kUbBytes - (count * lane_bits + 7) / 8;
  return (int{offset % alignment != 0} | int{count > kUbBytes * 8 / lane_bits} | int{offset > last_start}) != 0;
}

UNCANNY_INLINE void check_in_ub(const Core& core, const char* instruction, const char* name, Use use, uint64_t address,
                                uint64_t span, uint32_t alignment = isa::kBlockBytes) {
  if (rarely((address & (alignment - 1)) != 0 || span > kUbBytes || address > kUbBytes - span)) {
    refuse_operand(core.site, instruction, name, use, alignment, address, span);
  }
}

UNCANNY_INLINE void check_in_ub(const Core& core, const char* instruction, const Operand& operand) {
  if (operand.is_empty()) return;
  check_in_ub(core, instruction, operand.name, operand.use, operand.address, operand.span(), operand.alignment);
}

// Validates an instruction whose operands are all in UB, and gives them.
template <typename Form, typename Instruction>
UNCANNY_INLINE auto checked_operands(const Core& core, const Instruction& instruction) {
  Form::validate(core, instruction);
  const auto statement = Form::describe(instruction);
#pragma unroll
  for (const Operand& operand : statement.operands) check_in_ub(core, statement.name, operand);
  return statement.operands;
}

// Like the device's count forms.
UNCANNY_INLINE void reset_mask() {
  isa::registers().mask.custom = false;
  isa::registers().mask.counted = false;
}

}  // namespace uncanny::gpucore
