// The form of an instruction is what holds wherever it runs: `validate` faults on a field that is out of range, and
// `describe` gives its Statement. `core` is a Core, or what stands for one on a GPU.
#pragma once

#include "aicore/names.h"
#include "aicore/statement.h"

namespace uncanny::aicore {

[[gnu::always_inline]] inline bool rarely(bool condition) { return __builtin_expect(condition, false); }

inline constexpr uint32_t kMostRepeats = 255;

void require_repeats(auto& core, uint32_t repeats) {
  core.require(repeats <= kMostRepeats, "the number of repeats is {}; it must be 0 to {}",
               static_cast<int32_t>(repeats), kMostRepeats);
}

void require_repeats(auto& core, const isa::Lanes& lanes) {
  if (!lanes.counted) require_repeats(core, lanes.repeats);
}

void require_stride(auto& core, uint32_t stride, uint32_t most) {
  core.require(stride <= most, "a stride is {}; it must be 0 to {}", static_cast<int32_t>(stride), most);
}

// The lanes of one repeat.
constexpr uint32_t width_of(uint32_t element_bytes) { return isa::kRepeatBytes >> std::countr_zero(element_bytes); }

// The index of a size in the tables of vector code.
constexpr size_t size_index(uint32_t element_bytes) { return std::countr_zero(element_bytes); }

constexpr const char* verb_of(Use use) { return writes(use) ? "writes" : "reads"; }

// What the checks need of an operand.
struct Reach {
  static constexpr Reach of(const Operand& operand) {
    return {operand.name, operand.use, operand.memory, operand.alignment, operand.address, operand.span()};
  }

  const char* name;
  Use use;
  isa::Memory memory;
  uint32_t alignment;
  uint64_t address, span;
};

void check_on_chip(auto& core, const char* instruction, const Reach& operand, uint32_t capacity) {
  const char* verb = verb_of(operand.use);
  const char* memory = name_of(operand.memory);
  // An offset that has wrapped around reads best as the negative number that it was.
  const int64_t offset = static_cast<int32_t>(operand.address);
  if (rarely(operand.address > capacity || operand.span > capacity - operand.address)) {
    core.fault(isa::Fault::bounds, "{} {} {} over {} bytes from offset {} of {}, which has {} bytes", instruction, verb,
               operand.name, operand.span, offset, memory, capacity);
  }
  if (rarely((operand.address & (operand.alignment - 1)) != 0)) {
    core.fault(isa::Fault::alignment, "{} {} {} at offset {} of {}, which is not aligned to {} bytes", instruction,
               verb, operand.name, offset, memory, operand.alignment);
  }
}

// Faults unless the offset is that of a whole element of the table, within UB.
void check_offset(auto& core, const char* instruction, uint64_t number, uint32_t offset, uint64_t table,
                  uint32_t element_bytes, uint32_t capacity) {
  core.require(offset <= capacity - table - element_bytes,
               "{}'s offset number {} is {}; from {} that passes the {} bytes of UB", instruction, number, offset,
               table, capacity);
  core.require(offset % element_bytes == 0, "{}'s offset number {} is {}, which is not a multiple of {} bytes",
               instruction, number, offset, element_bytes);
}

}  // namespace uncanny::aicore
