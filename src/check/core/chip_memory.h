// Races between pipes on a core's own memories, and which of their bytes hold nothing yet.
#pragma once

#include "check/core/buffers.h"
#include "check/core/runs.h"

namespace uncanny::check {

// Bytes that an instruction reads, and that hold nothing or come from such bytes.
struct Undefined {
  const Operand* operand;
  Range range;
  Site origin;
  bool is_plain_copy;  // of global memory
};

class ChipMemory {
 public:
  ChipMemory(Context& context, const Buffers& buffers) : context_(context), buffers_(buffers) {}

  // These add to `undefined`.
  [[gnu::always_inline]] void read(const Act& act, const Operand& operand, Range range) {
    const size_t slot = reader_slot(act.pipe);
    runs_of(operand.memory).change(range, [&](Run& run) {
      check_written(act, operand, run, /*writes=*/false);
      note_if_undefined(act, operand, run, range);
      run.reads[slot] = {act.time, act.site};
      run.readers[slot] = act.pipe;
    });
  }
  [[gnu::always_inline]] Run& write(const Act& act, const Operand& operand, Range range) {
    Run& own = runs_of(operand.memory).replace(range, [&](const Run& run) {
      check_written(act, operand, run, /*writes=*/true);
      if (operand.use == Use::update) note_if_undefined(act, operand, run, range);
      for (size_t slot = 0; slot < kReaders; ++slot) {
        if (is_unordered(act, run.readers[slot], run.reads[slot].time)) [[unlikely]] {
          conflict(act, operand, run, /*writes=*/true, {run.readers[slot], run.reads[slot].site, false});
        }
      }
    });
    static_cast<History&>(own) = {.write = {act.time, act.site},
                                  .reads = {},
                                  .taint = operand.use == Use::scratch ? act.site : nullptr,
                                  .writer = act.pipe,
                                  .readers = {},
                                  .is_constant = false};
    return own;
  }

  // A scalar read has ended before anything later is issued, so it leaves no trace.
  void read_scalar(const Act& act, const Operand& operand, Range range);
  void write_scalar(const Act& act, const Operand& operand, Range range);

  void taint(Memory memory, Range range, Site origin);
  // For bytes that the kernel may write unseen.
  void trust(Memory memory, Range range);
  bool holds_nothing(Memory memory, Range range);
  bool is_constant(Memory memory, uint64_t offset) { return runs_of(memory).at(offset).is_constant; }

  std::vector<Undefined> undefined;

 private:
  Runs& runs_of(Memory memory) {
    Runs& runs = runs_[index_of(memory)];
    if (!runs.is_made()) [[unlikely]] {
      runs.make(context_.core->capacity[index_of(memory)]);
    }
    return runs;
  }

  bool is_unordered(const Act& act, Pipe pipe, Time time) const {
    return time > context_.clocks.known_to(act.pipe)[pipe] && (time != act.time || pipe != act.pipe);
  }
  [[gnu::always_inline]] void check_written(const Act& act, const Operand& operand, const Run& run, bool writes) {
    if (is_unordered(act, run.writer, run.write.time)) [[unlikely]] {
      conflict(act, operand, run, writes, {run.writer, run.write.site, true});
    }
  }
  [[gnu::always_inline]] void note_if_undefined(const Act& act, const Operand& operand, const Run& run, Range range) {
    if (run.write.time < context_.clocks.start() || run.taint != nullptr) [[unlikely]] {
      note_undefined(act, operand, run, range);
    }
  }
  void note_undefined(const Act& act, const Operand& operand, const Run& run, Range range);
  void conflict(const Act& act, const Operand& operand, const Run& run, bool writes, Context::Earlier earlier);

  Context& context_;
  const Buffers& buffers_;
  std::array<Runs, isa::kOnChipMemories> runs_;
};

}  // namespace uncanny::check
