// What is known of each byte of an on-chip memory, kept for runs of bytes that are alike.
#pragma once

#include <vector>

#include "check/core/clocks.h"
#include "check/findings.h"
#include "check/pattern.h"

namespace uncanny::check {

struct Stamp {
  Time time;
  Site site;
};

// No memory is read by more than three pipes, and no two of those share a slot.
inline constexpr size_t kReaders = 3;
constexpr size_t reader_slot(Pipe pipe) {
  return pipe == Pipe::fix ? 2 : pipe == Pipe::mte3 || pipe == Pipe::m ? 1 : 0;
}

struct History {
  Stamp write;
  std::array<Stamp, kReaders> reads;  // since that write
  Site taint;                         // if the bytes come from uninitialised ones, the instruction that took those in
  Pipe writer;
  std::array<Pipe, kReaders> readers;
  bool is_constant;  // made from no bytes that were loaded
};

struct Run : History {
  uint32_t begin, end;
  uint32_t previous, next;
};

// Tiles keep their places, so an access usually finds a run that is just its own. Its cost then does not grow with its
// size.
class Runs {
 public:
  bool is_made() const { return !runs_.empty(); }
  void make(uint32_t bytes);

  // The run that holds the byte.
  Run& at(uint32_t offset) {
    Run& first = runs_[first_in_block_[offset / isa::kBlockBytes]];
    return first.begin == offset ? first : search(offset);
  }
  // Calls `take` on each run of the range for as long as it returns true, and returns whether they made up just that.
  template <typename Take>
  [[gnu::always_inline]] bool take_whole(uint32_t begin, uint32_t end, const Take& take) {
    Run* run = &runs_[first_in_block_[begin / isa::kBlockBytes]];
    if (run->end == begin) run = &after(*run);
    if (run->begin != begin) return false;
    for (; run->end <= end && take(*run); run = &after(*run)) {
      if (run->end == end) return true;
    }
    return false;
  }
  Run& after(const Run& run) { return runs_[run.next]; }

  // Visits the runs that meet the range, and may reach outside it.
  template <typename Visit>
  void inspect(Range range, const Visit& visit) {
    for (Run* run = &at(range.begin);; run = &after(*run)) {
      visit(*run);
      if (run->end >= range.end) return;
    }
  }

  // Visits runs that make up just the range.
  template <typename Visit>
  [[gnu::always_inline]] void change(Range range, const Visit& visit) {
    Run* run = &at(range.begin);
    if (run->begin != range.begin) run = &after(split(*run, range.begin));
    for (;; run = &after(*run)) {
      if (run->end > range.end) run = &split(*run, range.end);
      visit(*run);
      if (run->end == range.end) return;
    }
  }

  // Visits them too, and then makes one run of them, for the caller to fill in.
  template <typename Visit>
  [[gnu::always_inline]] Run& replace(Range range, const Visit& visit) {
    change(range, visit);
    Run& first = at(range.begin);
    while (first.end != range.end) absorb_next(first);
    return first;
  }

  // Keeps a loop of scalar stores from leaving a run for each.
  void join_with_previous(Run& run);

 private:
  Run& search(uint32_t offset);
  // Returns the first part. Other references to runs do not survive it.
  Run& split(Run& run, uint32_t offset);
  void absorb_next(Run& run);

  std::vector<Run> runs_;  // the first stands for none
  std::vector<uint32_t> spare_;
  std::vector<uint32_t> first_in_block_;  // the first run that begins there
  std::vector<uint64_t> blocks_with_runs_;
};

}  // namespace uncanny::check
