// Plays a launch's tapes on a model of the chip.
#pragma once

#include "profile/recording.h"

namespace uncanny::profile {

// A stretch of one pipe's time: an instruction, or with no step a run of them.
struct Span {
  const Step* step;
  uint32_t core;
  Pipe pipe;
  Cycles start, end, busy;
};

struct CoreUse {
  uint32_t slot, member;  // a slot holds one block at a time
  Cycles end;
  Cycles contended;  // the part of `busy` that other cores' traffic caused
  std::array<Cycles, isa::kPipes> busy;
};

struct Estimate {
  Cycles cycles = 0;
  std::vector<CoreUse> cores;
  std::vector<Span> spans;  // of bounded number: each pipe's first instructions, and then runs
};

// Also fills in the steps' tallies. Spans cost about as much as all the rest of a short launch.
Estimate estimate(const Recording& recording, const Chip& chip, bool with_spans);

}  // namespace uncanny::profile
