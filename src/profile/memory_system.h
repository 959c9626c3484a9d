// The bandwidth of L2 and of the memory behind it, which all cores share.
#pragma once

#include "profile/l2_cache.h"

namespace uncanny::profile {

// Each of the two serves whole copies in turn. Cores go forward in rounds, and a copy joins the queue as if it had come
// at the start of its round.
class MemorySystem {
 public:
  explicit MemorySystem(const Chip& chip)
      : miss_slowdown_(costs_of(chip).miss_slowdown),
        cache_(chip.l2_bytes),
        l2_{chip.clock_mhz * 1e6 / static_cast<double>(chip.l2_bytes_per_second)},
        memory_{chip.clock_mhz * 1e6 / static_cast<double>(chip.memory_bytes_per_second)} {}

  // Returns its end. Rounds grow with the time so far, since changing cores costs more than the rest of the model.
  Cycles begin_round(Cycles start) {
    const auto passed = static_cast<double>(start - std::exchange(round_start_, start));
    for (Queue* queue : {&l2_, &memory_}) queue->backlog = std::max(0.0, queue->backlog - passed);
    const Cycles longer_by = std::min(start / 32, kLongestRound);
    // One core's late copies now queue ahead of another's early ones, which must not delay those.
    forgiven_ = static_cast<double>(longer_by);
    return start + kShortestRound + longer_by;
  }

  // When all that has been asked for will have been served.
  Cycles drained() const { return round_start_ + static_cast<Cycles>(std::max(l2_.backlog, memory_.backlog)); }

  // Returns when the copy ends, and adds to `contended` what it loses to others.
  Cycles copy(Step& step, uint64_t address, Cycles start, Cycles& contended) {
    auto [bytes, missed] = cache_.visit(address, step.rows);
    // A store reaches memory when it is pushed out. It is charged for the one that it pushes out.
    if (step.kind == Step::Kind::store && !cache_.is_full()) missed = 0;
    double backlog = l2_.serve(bytes);
    if (missed != 0) backlog = std::max(backlog, memory_.serve(missed));
    auto slow_bytes = static_cast<float>(static_cast<int64_t>(bytes));
    if (step.kind == Step::Kind::load)
      slow_bytes += static_cast<float>(static_cast<int64_t>(missed)) * (miss_slowdown_ - 1);
    const Cycles alone = start + static_cast<int64_t>(slow_bytes * step.cycles_per_byte);
    const Cycles served = std::max<Cycles>(
        alone, std::min(start, round_start_) + static_cast<int64_t>(std::max(backlog - forgiven_, 0.0)));
    step.tally.traffic += bytes;
    step.tally.missed += missed;
    step.tally.contended += served - alone;
    contended += served - alone;
    return served + step.cycles;
  }

 private:
  static constexpr Cycles kShortestRound = 192;  // under the set-up of a load
  static constexpr Cycles kLongestRound = 8192;

  struct Queue {
    double cycles_per_byte, backlog = 0;

    double serve(uint64_t bytes) {
      return backlog += static_cast<double>(static_cast<int64_t>(bytes)) * cycles_per_byte;
    }
  };

  float miss_slowdown_;
  L2Cache cache_;
  Queue l2_, memory_;
  Cycles round_start_ = 0;
  double forgiven_ = 0;
};

}  // namespace uncanny::profile
