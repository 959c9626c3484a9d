// The bounds of tensors and buffers on chip, and the life of the buffers that queues lend.
#pragma once

#include "check/core/context.h"

namespace uncanny::check {

class Buffers {
 public:
  explicit Buffers(Context& context) : context_(context) {}

  void begin_block();
  void create(Site site, const isa::Buffer& buffer);
  void step(Site site, isa::BufferStep step, const isa::Buffer& buffer);
  void release(bool all);

  // `end` is one past the operand's last byte. The kernel has gone on since it issued an instruction that `was_held`.
  void check(const Act& act, const Operand& operand, uint64_t end, bool was_held) const {
    const Known& buffer = known_[index_at(operand.memory, operand.address)];
    if (static_cast<int64_t>(end - operand.address) > operand.extent) [[unlikely]] {
      check_tensor(act, operand, end);
    } else if (end > buffer.end) [[unlikely]] {
      check_pointer(act, operand, end);
    } else if (leaves(buffer, operand.address, operand.extent)) [[unlikely]] {
      check_start(act, operand, end);
    }
    if (buffer.freer != nullptr && !was_held) [[unlikely]] {
      report_freed(act.site, act.name, buffer);
    }
  }

  // These two are for the usual case, and fail if there may be anything to report.
  [[gnu::always_inline]] bool admits(isa::Local at, uint32_t bytes) const {
    const Known& buffer = known_[index_at(Memory::ub, at.offset)];
    const auto to_blocks_end = static_cast<int32_t>(at.extent + -(at.offset + at.extent) % isa::kBlockBytes);
    return static_cast<int32_t>(bytes) <= to_blocks_end && at.offset + bytes <= buffer.end && buffer.freer == nullptr &&
           !leaves(buffer, at.offset, at.extent);
  }
  bool pass_step(Site site, isa::BufferStep step, const isa::Buffer& buffer) {
    if (step == isa::BufferStep::dequeue) return true;
    Known& known = known_[index_at(buffer.memory, buffer.place.offset)];
    if (!known.is(buffer) || (known.freer != nullptr && step != isa::BufferStep::allocate)) return false;
    known.freer = step == isa::BufferStep::free ? site : nullptr;
    return true;
  }

  // Says which bytes they are, and of which buffer.
  void locate(Finding& finding, Memory memory, Range range) const;

  // From the byte to the end of its buffer, or of its memory.
  Range rest_from(Memory memory, uint64_t offset) const;

 private:
  struct Known {
    bool is(const isa::Buffer& buffer) const {
      return begin == buffer.place.offset && end - begin == static_cast<uint32_t>(buffer.place.extent) &&
             memory == buffer.memory;
    }
    bool holds(Memory other, uint64_t address) const { return begin <= address && address < end && memory == other; }

    uint32_t begin, end;
    Memory memory;
    Site maker, freer;
  };

  uint16_t index_at(Memory memory, uint64_t offset) const {
    return indices_[index_of(memory)][offset / isa::kBlockBytes];
  }
  static bool leaves(const Known& buffer, uint64_t offset, int64_t extent) {
    return extent < isa::kUnknownLocalExtent / 2 && static_cast<int64_t>(offset) + extent > buffer.end;
  }
  Known& lay(const isa::Buffer& buffer);
  void paint(const Known& buffer, uint16_t index);
  void check_tensor(const Act& act, const Operand& operand, uint64_t end) const;
  void check_pointer(const Act& act, const Operand& operand, uint64_t end) const;
  void check_start(const Act& act, const Operand& operand, uint64_t end) const;
  void report_overrun(const Act& act, const Operand& operand, uint64_t end, int64_t room, const char* whole) const;
  void report_freed(Site site, const char* user, const Known& buffer) const;

  Context& context_;
  std::vector<Known> known_;  // the first stands for none
  std::array<std::vector<uint16_t>, isa::kOnChipMemories>
      indices_;  // for each block, the buffer that was last laid there
};

}  // namespace uncanny::check
