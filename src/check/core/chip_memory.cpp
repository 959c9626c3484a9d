#include "check/core/chip_memory.h"

namespace uncanny::check {

void ChipMemory::read_scalar(const Act& act, const Operand& operand, Range range) {
  runs_of(operand.memory).inspect(range, [&](const Run& run) {
    check_written(act, operand, run, /*writes=*/false);
    note_if_undefined(act, operand, run, range);
  });
}

void ChipMemory::write_scalar(const Act& act, const Operand& operand, Range range) {
  runs_of(operand.memory).join_with_previous(write_carefully(act, operand, range, /*is_constant=*/true));
}

bool ChipMemory::read_carefully(const Act& act, const Operand& operand, Range range) {
  const size_t slot = reader_slot(act.pipe);
  bool is_constant = true;
  runs_of(operand.memory).change(range, [&](Run& run) {
    check_written(act, operand, run, /*writes=*/false);
    note_if_undefined(act, operand, run, range);
    run.reads[slot] = {act.time, act.site};
    run.readers[slot] = act.pipe;
    is_constant &= run.is_constant;
  });
  return is_constant;
}

Run& ChipMemory::write_carefully(const Act& act, const Operand& operand, Range range, bool is_constant) {
  Run& own = runs_of(operand.memory).replace(range, [&](const Run& run) {
    // The reads came later, so a flag that orders them orders the write too.
    for (size_t slot = 0; slot < kReaders; ++slot) {
      if (!is_unordered(act, run.readers[slot], run.reads[slot].time)) continue;
      conflict(act, operand, run, /*writes=*/true, {run.readers[slot], run.reads[slot].site, false});
    }
    check_written(act, operand, run, /*writes=*/true);
    if (operand.use == Use::update) note_if_undefined(act, operand, run, range);
  });
  record_write(act, own, operand.use, is_constant);
  return own;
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
  bool all = true;
  runs_of(memory).inspect(range, [&](const Run& run) { all &= is_undefined(run); });
  return all;
}

void ChipMemory::note_undefined(const Act& act, const Operand& operand, const Run& run, Range range) {
  const bool is_written = run.write.time >= context_.clocks.start();
  undefined.push_back({&operand, range.within({run.begin, run.end}), is_written ? run.taint : act.site,
                       is_written && run.writer == Pipe::mte2});
}

void ChipMemory::report_undefined(const Act& act, const Undefined& part, const std::string& message) const {
  context_.report({Kind::uninitialised, act.site, part.origin}, [&] {
    Finding finding{.message = message,
                    .fix = "write these bytes first (Duplicate, or DataCopyPad's rightPadding), or leave them out",
                    .places = {{"uses it", {act.site}}},
                    .pipe = name_of(act.pipe)};
    if (part.origin != act.site)
      finding.places.push_back(
          {"they began here, as bytes that nothing wrote, padding or temporary space", {part.origin}});
    buffers_.locate(finding, part.operand->memory, part.range);
    return finding;
  });
}

void ChipMemory::conflict(const Act& act, const Operand& operand, const Run& run, bool writes,
                          Context::Earlier earlier) {
  context_.conflict(act, operand.name, writes, earlier,
                    [&](Finding& finding) { buffers_.locate(finding, operand.memory, {run.begin, run.end}); });
}

}  // namespace uncanny::check
