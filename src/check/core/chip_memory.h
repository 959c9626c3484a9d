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

  // These add to `undefined`. The first returns whether all of the bytes are constants.
  [[gnu::always_inline]] bool read(const Act& act, const Operand& operand, Range range) {
    bool is_constant = true;
    if (pass_read(act, runs_of(operand.memory), range.begin, range.end, is_constant)) return is_constant;
    return read_carefully(act, operand, range);
  }
  [[gnu::always_inline]] void write(const Act& act, const Operand& operand, Range range, bool is_constant) {
    if (pass_write(act, runs_of(operand.memory), range.begin, range.end, operand.use, is_constant)) return;
    write_carefully(act, operand, range, is_constant);
  }

  // For the usual case: runs that are there already, and nothing to report. If they fail, all that they have recorded
  // is what the same act will record again.
  [[gnu::always_inline]] bool pass_read(const Act& act, Runs& runs, uint32_t begin, uint32_t end,
                                        bool& is_constant) const {
    const size_t slot = reader_slot(act.pipe);
    return runs.take_whole(begin, end, [&](Run& run) __attribute__((always_inline)) {
      if (is_unordered(act, run.writer, run.write.time) || is_undefined(run)) return false;
      run.reads[slot] = {act.time, act.site};
      run.readers[slot] = act.pipe;
      is_constant &= run.is_constant;
      return true;
    });
  }
  [[gnu::always_inline]] bool pass_write(const Act& act, Runs& runs, uint32_t begin, uint32_t end, Use use,
                                         bool is_constant) const {
    uint32_t left = kMostUnmerged;
    return runs.take_whole(begin, end, [&](Run& run) __attribute__((always_inline)) {
      if (use == Use::scratch && run.end != end) return false;  // it may be spoiling a source
      if (left-- == 0 || is_unordered(act, run.writer, run.write.time) || (use == Use::update && is_undefined(run)))
        return false;
      for (size_t slot = 0; slot < kReaders; ++slot) {
        if (is_unordered(act, run.readers[slot], run.reads[slot].time)) return false;
      }
      record_write(act, run, use, is_constant);
      return true;
    });
  }
  Runs& ub() { return runs_[index_of(Memory::ub)]; }
  void begin_block() {
    runs_of(Memory::ub);
    undefined.clear();
  }

  // A scalar read has ended before anything later is issued, so it leaves no trace.
  void read_scalar(const Act& act, const Operand& operand, Range range);
  void write_scalar(const Act& act, const Operand& operand, Range range);

  void taint(Memory memory, Range range, Site origin);
  // For bytes that the kernel may write unseen.
  void trust(Memory memory, Range range);
  bool holds_nothing(Memory memory, Range range);
  bool is_constant(Memory memory, uint64_t offset) { return runs_of(memory).at(offset).is_constant; }

  void report_undefined(const Act& act, const Undefined& part, const std::string& message) const;

  std::vector<Undefined> undefined;

 private:
  // A few runs are kept apart when they are written together, since the next read will probably part them again.
  static constexpr uint32_t kMostUnmerged = 3;

  static void record_write(const Act& act, Run& run, Use use, bool is_constant) {
    run.write = {act.time, act.site};
    for (Stamp& read : run.reads) read.time = 0;
    run.taint = use == Use::scratch ? act.site : nullptr;
    run.writer = act.pipe;
    run.is_constant = is_constant && use != Use::update;
  }
  bool read_carefully(const Act& act, const Operand& operand, Range range);
  Run& write_carefully(const Act& act, const Operand& operand, Range range, bool is_constant);

  bool is_undefined(const Run& run) const { return run.write.time < context_.clocks.start() || run.taint != nullptr; }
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
    if (is_undefined(run)) [[unlikely]] {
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
