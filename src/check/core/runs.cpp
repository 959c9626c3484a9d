#include "check/core/runs.h"

#include <bit>

namespace uncanny::check {

using isa::kBlockBytes;

void Runs::make(uint32_t bytes) {
  runs_ = {{{}, UINT32_MAX, UINT32_MAX, 0, 0}, {{}, 0, bytes, 0, 0}};
  first_in_block_.assign(bytes / kBlockBytes + 1, 0);
  blocks_with_runs_.assign(first_in_block_.size() / 64 + 1, 0);
  first_in_block_[0] = 1;
  blocks_with_runs_[0] = 1;
}

Run& Runs::search(uint32_t offset) {
  uint32_t word = offset / kBlockBytes / 64;
  uint64_t bits = blocks_with_runs_[word] & ~uint64_t{0} >> (63 - offset / kBlockBytes % 64);
  while (bits == 0) bits = blocks_with_runs_[--word];
  Run* run = &runs_[first_in_block_[word * 64 + std::bit_width(bits) - 1]];
  if (run->begin > offset) return runs_[run->previous];
  while (run->end <= offset) run = &after(*run);
  return *run;
}

Run& Runs::split(Run& run, uint32_t offset) {
  const auto head = static_cast<uint32_t>(&run - runs_.data());
  if (spare_.empty()) {
    spare_.push_back(runs_.size());
    runs_.emplace_back();
  }
  const uint32_t tail = spare_.back();
  spare_.pop_back();
  runs_[tail] = runs_[head];
  runs_[tail].begin = runs_[head].end = offset;
  runs_[tail].previous = head;
  runs_[head].next = after(runs_[tail]).previous = tail;

  const uint32_t block = offset / kBlockBytes;
  if (runs_[head].begin / kBlockBytes != block) {
    first_in_block_[block] = tail;
    blocks_with_runs_[block / 64] |= uint64_t{1} << block % 64;
  }
  return runs_[head];
}

void Runs::absorb_next(Run& run) {
  const Run& gone = after(run);
  const uint32_t block = gone.begin / kBlockBytes;
  if (first_in_block_[block] == run.next) {
    const bool has_another = after(gone).begin / kBlockBytes == block;
    first_in_block_[block] = has_another ? gone.next : 0;
    if (!has_another) blocks_with_runs_[block / 64] &= ~(uint64_t{1} << block % 64);
  }
  spare_.push_back(run.next);
  after(gone).previous = gone.previous;
  run.end = gone.end;
  run.next = gone.next;
}

void Runs::join_with_previous(Run& run) {
  Run& before = runs_[run.previous];
  const bool is_unread = std::ranges::all_of(before.reads, [](const Stamp& read) { return read.time == 0; });
  if (before.write.time == run.write.time && before.write.site == run.write.site && before.writer == run.writer &&
      before.taint == run.taint && is_unread) {
    absorb_next(before);
  }
}

}  // namespace uncanny::check
