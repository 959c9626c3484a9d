// The bounds of tensors and buffers on chip, and the life of the buffers that queues lend.
#pragma once

#include "check/core/context.h"

namespace uncanny::check {

class Buffers {
 public:
  explicit Buffers(Context& context) : context_(context) {}

  void create(Site site, const isa::Buffer& buffer);
  void step(Site site, isa::BufferStep step, const isa::Buffer& buffer);
  void release(bool all);

  // `end` is one past the operand's last byte. The kernel has gone on since it issued an instruction that `was_held`.
  void check(const Act& act, const Operand& operand, uint64_t end, bool was_held) {
    if (operand.extent >= isa::kUnknownLocalExtent / 2) {
      check_pointer(act, operand, end);
    } else if (static_cast<int64_t>(end - operand.address) > operand.extent) [[unlikely]] {
      check_tensor(act, operand, end);
    }
    for (const Known& buffer : freed_) {
      if (buffer.holds(operand.memory, operand.address) && !was_held) [[unlikely]] {
        report_freed(act.site, act.name, buffer);
      }
    }
  }

  // Says which bytes they are, and of which buffer.
  void locate(Finding& finding, Memory memory, Range range) const;

  // From the byte to the end of its buffer, or of its memory.
  Range rest_from(Memory memory, uint64_t offset) const;

 private:
  struct Known {
    static Known of(Site site, const isa::Buffer& buffer) {
      return {buffer.place.offset, static_cast<uint32_t>(buffer.place.extent), buffer.memory, site};
    }
    bool holds(Memory other, uint64_t address) const { return address - offset < bytes && memory == other; }
    bool meets(const Known& other) const { return holds(other.memory, other.offset) || other.holds(memory, offset); }

    uint32_t offset, bytes;
    Memory memory;
    Site site;  // that made it, or that freed it
  };

  const Known* find(Memory memory, uint64_t offset) const;
  void check_tensor(const Act& act, const Operand& operand, uint64_t end) const;
  void check_pointer(const Act& act, const Operand& operand, uint64_t end) const;
  void report_overrun(const Act& act, const Operand& operand, uint64_t end, int64_t room, const char* whole) const;
  void report_freed(Site site, const char* user, const Known& buffer) const;

  Context& context_;
  std::vector<Known> made_;
  std::vector<Known> freed_;
};

}  // namespace uncanny::check
