#include "check/core/chip_memory.h"

namespace uncanny::check {

void ChipMemory::read_scalar(const Act& act, const Operand& operand, Range range) {
  runs_of(operand.memory).inspect(range, [&](const Run& run) {
    check_written(act, operand, run, /*writes=*/false);
    note_if_undefined(act, operand, run, range);
  });
}

void ChipMemory::write_scalar(const Act& act, const Operand& operand, Range range) {
  Run& run = write(act, operand, range);
  run.is_constant = true;
  runs_of(operand.memory).join_with_previous(run);
}

void ChipMemory::taint(Memory memory, Range range, Site origin) {
  runs_of(memory).change(range, [&](Run& run) { run.taint = origin; });
}

void ChipMemory::trust(Memory memory, Range range) {
  if (range.is_empty()) return;
  runs_of(memory).change(range, [&](Run& run) {
    run.write.time = std::max(run.write.time, context_.clocks.start());
    run.taint = nullptr;
  });
}

bool ChipMemory::holds_nothing(Memory memory, Range range) {
  bool is_undefined = true;
  runs_of(memory).inspect(
      range, [&](const Run& run) { is_undefined &= run.write.time < context_.clocks.start() || run.taint != nullptr; });
  return is_undefined;
}

void ChipMemory::note_undefined(const Act& act, const Operand& operand, const Run& run, Range range) {
  const bool is_written = run.write.time >= context_.clocks.start();
  undefined.push_back({&operand, range.within({run.begin, run.end}), is_written ? run.taint : act.site,
                       is_written && run.writer == Pipe::mte2});
}

void ChipMemory::conflict(const Act& act, const Operand& operand, const Run& run, bool writes,
                          Context::Earlier earlier) {
  context_.conflict(act, operand, writes, earlier,
                    [&](Finding& finding) { buffers_.locate(finding, operand.memory, {run.begin, run.end}); });
}

}  // namespace uncanny::check
