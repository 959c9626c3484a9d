// The time of one core's pipes. The scalar unit issues in order, and each pipe works through its queue in order.
#pragma once

#include "profile/estimate.h"
#include "profile/memory_system.h"
#include "profile/signals.h"

namespace uncanny::profile {

// What a launch's cores have in common.
struct Shared {
  const Costs& costs;
  MemorySystem memory;
  Signals signals;
  std::vector<Span> spans;
  uint32_t steps_in_run;  // that make one span, once a pipe has had its share of single ones; 0 for no spans
};

class CoreModel {
 public:
  static constexpr Cycles kNever = UINT64_MAX;

  CoreModel(Shared& shared, uint32_t index, uint32_t slot, uint32_t member);

  void begin_block(uint32_t block, const Track& track, Cycles start);

  // Goes on until it must use global memory after the horizon, and returns when that is. Returns kNever if it has ended
  // or waits for another core.
  Cycles advance(Cycles horizon);
  // Passes over a wait that no core will answer.
  void skip_wait() { ++next_; }

  bool has_ended() const { return next_ == end_; }
  size_t words_left() const { return end_ - next_; }
  uint32_t member() const { return who_.member; }
  Cycles all_done() const;

  CoreUse finish();

 private:
  static constexpr uint32_t kQueueDepth = 32;

  struct Queued {
    const Step* step;
    Cycles start, done;
  };
  struct PipeState {
    Cycles free = 0;  // it can start another instruction
    Cycles done = 0;  // all its results have landed
    Cycles gate = 0;  // a wait holds it until then
    Cycles busy = 0;
    uint64_t issued = 0;
    uint32_t until_span = UINT32_MAX, single_spans_left = 0;
    Cycles span_end = 0, busy_in_spans = 0;
    std::array<Queued, kQueueDepth> queue;
  };

  PipeState& state_of(Pipe pipe) { return pipes_[static_cast<size_t>(pipe)]; }
  Cycles after_interlocks(Step& step, Cycles start);
  void occupy(PipeState& pipe, Step& step, Cycles start, Cycles end);
  void add_span(PipeState& pipe, const Step& step, Cycles start, Cycles end);
  void add_run(PipeState& pipe, Cycles end);
  // False if it must wait for another core.
  bool run_on_scalar_unit(Step& step, uint64_t address);
  bool hits_scalar_cache(uint64_t address);

  Shared& shared_;
  uint32_t index_, slot_;
  Signals::Core who_;
  const uint32_t *next_ = nullptr, *end_ = nullptr;
  Step* steps_ = nullptr;
  Cycles now_ = 0;  // of the scalar unit
  Cycles stalled_ = 0, contended_ = 0;
  std::vector<uint64_t> cached_lines_;
  std::array<PipeState, isa::kPipes> pipes_;
  std::array<Cycles, kFlagNumbers> flags_;  // each is set before it is awaited
};

}  // namespace uncanny::profile
